"""Image references, read as container runtimes read them."""

from functools import lru_cache

_DOCKER_HUB = "docker.io"
_OFFICIAL = "library"


def repository(image: str) -> str:
    """The host and path, without tag or digest: `python:3` is `docker.io/library/python`."""
    folder, slash, last = image.strip().partition("@")[0].rpartition("/")
    host, path = _split(folder + slash + last.partition(":")[0])
    return f"{host}/{_OFFICIAL}/{path}" if host == _DOCKER_HUB and "/" not in path else f"{host}/{path}"


def is_from(image: str, registries: tuple[str, ...]) -> bool:
    """Whether the repository starts with one of these hosts or paths, in whole segments."""
    return f"{repository(image)}/".startswith(_prefixes(registries))


@lru_cache(256)
def _prefixes(registries: tuple[str, ...]) -> tuple[str, ...]:
    prefixes = []
    for registry in registries:
        host, path = _split(f"{registry.rstrip('/')}/")
        prefixes.append(f"{host}/{path}")
        if host == _DOCKER_HUB and path.count("/") == 1:
            # `python` may mean the official image as well as an account.
            prefixes.append(f"{host}/{_OFFICIAL}/{path}")
    return tuple(prefixes)


def _split(name: str) -> tuple[str, str]:
    first, slash, path = name.partition("/")
    if not slash or not ("." in first or ":" in first or first == "localhost" or first != first.lower()):
        return _DOCKER_HUB, name
    host = first.lower()
    return _DOCKER_HUB if host == f"index.{_DOCKER_HUB}" else host, path

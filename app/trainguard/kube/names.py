"""The formats that the API server demands of names, and image references as container runtimes read them."""

import re
from functools import lru_cache

MAX_LABEL_LENGTH = 63
is_dns_label = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?").fullmatch
has_label_characters = re.compile(r"[a-z0-9][-a-z0-9]*+(?<!-)").fullmatch
has_service_characters = re.compile(r"[a-z][-a-z0-9]*+(?<!-)").fullmatch
is_label_value = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII).fullmatch
_DOMAIN = r"(?=[^/]{1,253}(?:/|$))[a-z0-9][-a-z0-9]*+(?<!-)(?:\.[a-z0-9][-a-z0-9]*+(?<!-))*+"
is_dns_subdomain = re.compile(_DOMAIN).fullmatch
is_qualified_name = re.compile(rf"(?:{_DOMAIN}/)?[A-Za-z0-9](?:[-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII).fullmatch
is_domain_prefixed_path = re.compile(rf"{_DOMAIN}/[-\w/.~%!$&'()*+,;=:]+", re.ASCII).fullmatch
DNS_LABEL_FIX = "use at most 63 lower-case letters, digits and hyphens"
LABEL_FIX = 'use at most 63 letters, digits, "-", "_" and "."'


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

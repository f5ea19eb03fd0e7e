"""The variables that a controller adds to a container."""

from dataclasses import dataclass

from trainguard.resources.kube.host_lists import HostList


@dataclass(frozen=True)
class FromField:
    """A value that the kubelet copies from the pod."""

    path: str

    def __str__(self) -> str:
        return f"<{self.path}>"


Environment = dict[str, str | HostList | FromField]

"""For programs that submit jobs from Python. The Kubeflow SDKs and the `kubernetes` client drop every warning."""

import re
import warnings
from functools import wraps
from typing import Any

from urllib3 import PoolManager

# As the API server writes a Warning header. A proxy may join several with commas.
_WARNING = re.compile(r'299 - "((?:[^"\\]|\\.)*)"')


class KubernetesWarning(UserWarning):
    """What kubectl would print after "Warning:"."""


def show_warnings() -> None:
    """From now on, pass each warning of the API server to Python's `warnings`. A second call changes nothing."""
    # Each release of the client sends its requests through this, whether they are refused, streamed or in a thread.
    request = PoolManager.request
    if hasattr(request, "shows_warnings"):
        return
    shown_on_reading: dict[Any, Any] = {}

    @wraps(request)
    def request_and_warn(self: PoolManager, method: str, *arguments: Any, **options: Any) -> Any:
        response = request(self, method, *arguments, **options)
        for text in _WARNING.findall(response.headers.get("Warning", "")):
            # Python decodes headers as Latin-1, and the API server writes UTF-8.
            message = re.sub(r"\\(.)", r"\1", text).encode("latin-1").decode(errors="replace")
            # Python shows a text once for each registry. A second job needs it again; a loop that polls does not.
            registry = shown_on_reading if method == "GET" else {}
            warnings.warn_explicit(message, KubernetesWarning, "<kubernetes>", 0, __name__, registry)
        return response

    vars(request_and_warn)["shows_warnings"] = True
    PoolManager.request = request_and_warn  # type: ignore[method-assign, assignment]

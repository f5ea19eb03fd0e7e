import itertools
import os
import socket
import subprocess
import time
from contextlib import suppress

from harness.paths import TRAINGUARD, clean_environment

# Processes that run side by side start far apart.
_PORTS = itertools.count(os.getpid() * 997)


def free_port():
    """From below the kernel's own range, so that no connection takes it before its server has started."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 10_000 + next(_PORTS) % 22_000)) as listener:
            return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting after {seconds} s"
        time.sleep(0.05)
    return result


def run(*command, stdin="", cwd=None, **variables):
    words, environment = [str(word) for word in command], clean_environment(**variables)
    return subprocess.run(words, input=stdin, capture_output=True, text=True, env=environment, cwd=cwd, timeout=300)


def trainguard(*arguments, **options):
    return run(TRAINGUARD, *arguments, **options)


def start(command, log, **variables):
    with open(log, "ab") as output:
        words = [str(word) for word in command]
        return subprocess.Popen(words, stdout=output, stderr=subprocess.STDOUT, env=clean_environment(**variables))


def end(process):
    process.kill()
    process.wait()

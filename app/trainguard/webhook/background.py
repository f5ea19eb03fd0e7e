"""Work that repeats beside the server: following the certificates and the config file."""

import threading
import time
from collections.abc import Callable

from trainguard.webhook import metrics
from trainguard.webhook.reporting import report_error


def repeat(source: str, task: Callable[[], None], seconds: float) -> None:
    """Run `task` for as long as the process lives. A failure is logged once, and the task is tried again."""

    def loop() -> None:
        last_failure = None
        while True:
            try:
                task()
                last_failure = None
            except Exception as error:
                if str(error) == last_failure:
                    metrics.errors(source).inc()
                else:
                    report_error(source, error=str(error))
                last_failure = str(error)
            time.sleep(seconds)

    threading.Thread(target=loop, name=source, daemon=True).start()

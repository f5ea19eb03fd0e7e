"""Keeping one collection's records current, by a list and then a watch.

The `kubernetes` package's own informer lists without pages and keeps whole objects, so only its watch is used.
"""

import asyncio
import threading
import time
from enum import StrEnum, auto
from typing import Any

import msgspec

from trainguard.client.api import Api, ClusterError
from trainguard.client.watch import metrics
from trainguard.client.watch.reading import Reader, Records
from trainguard.logs import describe, log
from trainguard.queries.base import Readable
from trainguard.text import whole_number

# Also about how long a connection that has died silently goes unnoticed.
_WATCH_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30


class State(StrEnum):
    STARTING = auto()
    CURRENT = auto()
    FORBIDDEN = auto()
    ABSENT = auto()
    FAILING = auto()


class Informer:
    """Its thread writes and the event loop reads, so a reader copies what it iterates over."""

    def __init__(self, api: Api, kind: Readable[Any]) -> None:
        self._api = api
        self._source = kind.plural
        self.reader = Reader(api, kind)
        self.records: Records = {}
        # It grows whenever a record changes, which a Node's heartbeat does not cause.
        self.generation = 0
        self.state = State.STARTING
        self._version = ""
        for state in State:
            metrics.STATE.labels(self._source, state).set_function(lambda state=state: self.state is state)  # type: ignore[misc]
        metrics.OBJECTS.labels(self._source).set_function(lambda: sum(map(len, list(self.records.values()))))
        metrics.VERSION.labels(self._source).set_function(lambda: whole_number(self._version) or 0)
        self._lists = metrics.LISTS.labels(self._source)

    def start(self) -> None:
        threading.Thread(target=self._run, name=f"watch-{self._source}", daemon=True).start()

    def _run(self) -> None:
        pause, loop = _FIRST_PAUSE_SECONDS, asyncio.new_event_loop()
        while True:
            started = time.monotonic()
            try:
                if not self._version:
                    self._replace(*loop.run_until_complete(self.reader.list()))
                for event in self._api.watch(self.reader.path(), self._version, _WATCH_SECONDS):
                    self._apply(event)
            except Exception as error:
                self._fail(error)
            if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def _replace(self, records: Records, version: str) -> None:
        self.records = records
        self.generation += 1
        self._lists.inc()
        if self.state not in (State.STARTING, State.CURRENT):
            log("info", "watch-recovered", source=self._source)
        self.state, self._version = State.CURRENT, version

    def _apply(self, event: dict[str, Any]) -> None:
        if event["type"] != "BOOKMARK":
            item = msgspec.convert(event["object"], self.reader.kind.view)
            namespace, name = item.metadata.namespace, item.metadata.name
            siblings = self.records.setdefault(namespace, {})
            if event["type"] == "DELETED":
                siblings.pop(name, None)
                self.generation += 1
                if not siblings:
                    del self.records[namespace]
            elif (record := item.record()) != siblings.get(name):
                siblings[name] = record
                self.generation += 1
        self._version = event["object"]["metadata"]["resourceVersion"]

    def _fail(self, error: Exception) -> None:
        self._version = ""
        status = error.status if isinstance(error, ClusterError) else None
        if status == 410:
            return  # routine: the records serve until the next list replaces them
        state = {403: State.FORBIDDEN, 404: State.ABSENT}.get(status or 0, State.FAILING)
        if state is not State.FAILING:
            self.records = {}
        if state is not self.state:
            self.state = state
            reason = str(error) if isinstance(error, ClusterError) else describe(error)
            level = "info" if state is State.ABSENT else "warning"
            log(level, "watch-unusable", source=self._source, state=state, error=reason)

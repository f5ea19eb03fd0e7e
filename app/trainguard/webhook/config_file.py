"""Following the --config file."""

from pathlib import Path

from trainguard.config import ConfigError, parse_policy, read_source, today
from trainguard.files.sources import Source
from trainguard.logs import log
from trainguard.policy import Policy
from trainguard.text import listing
from trainguard.webhook.handlers import Webhook

# The shipped ConfigMap holds this alone.
_README = "README"


class ConfigFile:
    def __init__(self, path: Path | None, mode: str | None, is_optional: bool) -> None:
        """`mode` replaces the file's top-level mode. An optional file may be absent until it is first seen."""
        self._path, self._mode, self._is_optional = path, mode, is_optional
        self._policy, self._day = Policy(audit=mode == "audit"), today()
        self._last_good: Source | None = None
        # The text that was last parsed, and what is wrong with it.
        self._text: str | None = None
        self._fault = ""

    def load(self) -> Policy:
        if self._path and (self._path.exists() or not self._is_optional):
            self._read(self._path)
        return self._policy

    def reload(self, webhook: Webhook) -> None:
        """Raises for as long as the file is faulty, gone or misnamed. The last good policy then stays in force."""
        try:
            if self._last_good and self._day != (day := today()):
                # Its exceptions end on time, whatever has become of the file.
                self._policy, self._day = parse_policy(self._last_good, self._mode), day
            if self._path and self._path.exists():
                self._read(self._path)
            elif self._path and (fault := self._fault_of_absence(self._path)):
                raise ConfigError(fault)
        finally:
            if self._policy is not webhook.policy:
                _put_in_force(self._policy, webhook)

    def _read(self, path: Path) -> None:
        source = read_source(path)
        if source.text != self._text:
            try:
                self._policy, self._last_good, self._fault = parse_policy(source, self._mode), source, ""
            except ConfigError as error:
                self._fault = str(error)
            self._text = source.text
        if self._fault:
            raise ConfigError(self._fault)

    def _fault_of_absence(self, path: Path) -> str | None:
        # A ConfigMap's mount also has ..data, and the folder that it links to.
        others = sorted(file.name for file in path.parent.glob("[!.]*") if file.name not in (_README, path.name))
        in_force = "the last good policy stays" if self._last_good else "the defaults are"
        if others:
            return f"{path} does not exist, so {in_force} in force; its folder holds {listing(others)}: rename yours"
        if self._last_good:
            return f"{path} is gone, so {in_force} in force; put it back, or write {{}} in it for the defaults"
        return None


def _put_in_force(policy: Policy, webhook: Webhook) -> None:
    old, webhook.policy = webhook.policy, policy
    if (policy, policy.notes, policy.never_matched) != (old, old.notes, old.never_matched):
        log("info", "config-loaded", mode="audit" if policy.audit else "enforce")
        log_notes(policy)


def log_notes(policy: Policy) -> None:
    for note in policy.never_matched + policy.notes:
        log("warning", "config-note", note=note)

"""Following the --config file."""

from dataclasses import dataclass
from pathlib import Path

from trainguard.config import load_policy
from trainguard.logs import log
from trainguard.policy import Policy
from trainguard.webhook.handlers import Webhook


@dataclass(frozen=True)
class ConfigFile:
    path: Path | None
    # Replaces the file's top-level mode.
    mode: str | None
    is_optional: bool

    def load(self) -> Policy:
        if self.path is None or (self.is_optional and not self.path.exists()):
            return Policy(audit=self.mode == "audit")
        return load_policy(self.path, self.mode)

    def reload(self, webhook: Webhook) -> None:
        """A file with a fault raises, and leaves the last good policy in force."""
        policy = self.load()
        if (policy, policy.notes) != (webhook.policy, webhook.policy.notes):
            webhook.policy = policy
            log("info", "config-loaded", mode="audit" if policy.audit else "enforce")
            log_notes(policy)


def log_notes(policy: Policy) -> None:
    for note in policy.notes:
        log("warning", "config-note", note=note)

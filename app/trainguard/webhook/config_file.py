"""Following the --config file."""

from dataclasses import dataclass, replace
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
        policy = load_policy(self.path)
        return replace(policy, audit=self.mode == "audit") if self.mode else policy

    def reload(self, webhook: Webhook) -> None:
        """A file with a fault raises, and leaves the last good policy in force."""
        policy = self.load()
        if policy != webhook.policy:
            webhook.policy = policy
            log("info", "config-loaded", mode="audit" if policy.audit else "enforce")

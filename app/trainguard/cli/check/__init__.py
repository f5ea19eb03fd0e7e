"""`trainguard check`, and the forms of its report."""

from trainguard.cli.check.command import check

__all__ = ["check"]

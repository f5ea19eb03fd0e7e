"""A team's own ceilings. Each denies an update only if it goes further past the limit than the stored job."""

from trainguard.rules.limits import deadlines, images, labels, sizes  # noqa: F401

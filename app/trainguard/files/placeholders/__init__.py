"""Judging a manifest in which some values are yet to be filled in."""

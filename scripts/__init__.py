"""Tools for those who work on Trainguard."""

"""Talking to an API server. The only code that imports `kubernetes`."""

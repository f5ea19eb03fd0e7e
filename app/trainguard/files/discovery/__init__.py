"""Deciding which files to read, and which of them cannot be checked as they are."""

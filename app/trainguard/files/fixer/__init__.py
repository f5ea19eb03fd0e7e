"""Applying the findings' fixes to the text of files, changing only what must change."""

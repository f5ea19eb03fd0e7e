"""Carrying replacements over to the text as it is saved, with its own line ends and byte order marks."""

from collections.abc import Iterable
from dataclasses import replace

from trainguard.files.fixing.layout import Layout, Replacement, replaced
from trainguard.files.sources import Source


def with_line_ends(source: Source, replacement: Replacement) -> str:
    """Its new lines end as the line does that they are put in, or else the one before."""
    if "\n" not in replacement.text:
        return replacement.text
    layout = Layout(source.text)
    end = layout.line_end(replacement.start)
    at = source.saved_offset(end if end < len(source.text) else max(layout.line_start(replacement.start) - 1, 0))
    ending = next((ending for ending in ("\r\n", "\r") if source.saved_text.startswith(ending, at)), "\n")
    return replacement.text.replace("\n", ending)


def with_replacements(source: Source, replacements: Iterable[Replacement]) -> Source:
    saved = [
        Replacement(source.saved_offset(found.start), source.saved_offset(found.end), with_line_ends(source, found))
        for found in replacements
    ]
    return replace(source, saved_text=replaced(source.saved_text, saved))

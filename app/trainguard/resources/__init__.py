"""Custom resources as they are written, and the table of their kinds."""

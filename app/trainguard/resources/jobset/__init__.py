"""A JobSet, alone or inside a runtime."""

"""YAML and JSON text as a tree that knows where each value is written."""

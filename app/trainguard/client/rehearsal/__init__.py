"""Asking the API server about a pod by creating it in a dry run."""

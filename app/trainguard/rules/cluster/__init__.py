"""Faults that only the cluster shows."""

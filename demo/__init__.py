"""`make demo`: Trainguard behind a real API server on loopback, for someone with no cluster."""

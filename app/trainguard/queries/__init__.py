"""What the engine asks of a cluster. It yields queries, its caller answers them, and rules get plain values."""

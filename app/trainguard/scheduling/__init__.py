"""Whether pods can ever run: the arithmetic of Nodes, quotas and queues."""

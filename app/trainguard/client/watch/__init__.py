"""What only the scheduler or the whole job shows: small records of Nodes, quotas, claims and queues."""

"""What is asked of the cluster, and what it answers."""

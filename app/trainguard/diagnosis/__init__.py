"""From a job's pods, Events and logs to its state and the causes of it. Nothing here reads a cluster or a clock."""

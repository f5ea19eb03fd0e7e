"""What runs in a workload's pods: each container's command, with the variables that its controller adds."""

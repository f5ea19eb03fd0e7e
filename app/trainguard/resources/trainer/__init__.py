"""Runtimes, TrainJobs, and the two resolved together."""

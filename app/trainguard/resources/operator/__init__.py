"""TFJob and its siblings: roles, what ends the job, its variables, and /scale."""

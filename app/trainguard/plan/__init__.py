"""What a controller will make of a job. It reads the same pods as the rules do."""

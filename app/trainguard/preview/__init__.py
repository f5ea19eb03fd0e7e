"""What a controller will make of a job. It reads the same model of pods as the rules do."""

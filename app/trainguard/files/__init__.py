"""Reading users' manifests as kubectl does, keeping the place of every field."""

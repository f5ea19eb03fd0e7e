"""A package, so that its tests can share one control plane and then end it."""

"""What all kinds share: metadata, pod specs, quantities, merging and decoding."""

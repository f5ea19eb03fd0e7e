"""What all kinds share: metadata, pods, quantities, selectors, merging and decoding."""

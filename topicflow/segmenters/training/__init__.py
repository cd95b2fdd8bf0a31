"""Training the segmenters that have weights."""

"""Topics over time: births, topics added after a fit, and matching across fits."""

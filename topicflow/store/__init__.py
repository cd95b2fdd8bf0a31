"""The project folder: shards, models and versions on disk."""

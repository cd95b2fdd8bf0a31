"""Every document of a version, held in memory so that any list of them comes at once. Nothing is written to disk."""

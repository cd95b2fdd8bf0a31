"""The stages of a run, the records that pass between them, and the executors that apply them to shards."""

"""Where per-row stages run: in this process, or on a Ray cluster. An executor knows no stage by name."""

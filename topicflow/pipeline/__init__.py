"""Settings, stages, and the runner that joins them to the project folder."""

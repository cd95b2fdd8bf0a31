"""What builds the weights and word lists that topicflow ships. It is not installed."""

"""What the topic models share: features, the classifier, the topic count, guides, the hierarchy and saving."""

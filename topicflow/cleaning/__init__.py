"""Finding the wrapping around what people said. Spans are hidden from the models, and the text itself never changes."""

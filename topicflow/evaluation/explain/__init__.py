"""`explain`: attention-based explanations of a text's topic and of a boundary, and a view of what cleaning hid."""

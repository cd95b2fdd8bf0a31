"""Language models behind one interface: a local one, or any OpenAI-compatible endpoint."""

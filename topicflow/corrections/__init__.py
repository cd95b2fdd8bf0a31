"""The methods behind a user's corrections: splits, new topics, moves, learning from them, and what to check next."""

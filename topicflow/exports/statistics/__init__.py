"""Trends, effects and outcomes, with their intervals."""

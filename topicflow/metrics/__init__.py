"""Scores for topics and for segment boundaries."""

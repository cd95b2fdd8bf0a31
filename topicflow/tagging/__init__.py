"""Giving documents any number of labels from a scheme that the user has."""

"""Clustering of vectors: nearest neighbours, Leiden communities and k-means."""

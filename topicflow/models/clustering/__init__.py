"""Clustering of vectors: nearest neighbours, Leiden communities, k-means and outlying groups."""

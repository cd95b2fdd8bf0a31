"""Clustering of vectors: nearest neighbours, Leiden communities, k-means and the number of clusters."""

"""Tracing a decision back through a model's attention (Abnar and Zuidema 2020)."""

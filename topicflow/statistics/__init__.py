"""Formulas, regressions and intervals, on plain lists and arrays."""

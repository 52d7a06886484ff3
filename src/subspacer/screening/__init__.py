"""Least squares on thousands of candidate terms at once: the arithmetic of the feature lists."""

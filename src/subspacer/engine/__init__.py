"""Fitting on folds, with nothing fitted twice."""

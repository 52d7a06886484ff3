"""Reading tables, column kinds, folds and encoding."""

"""Proposing designs, racing them, and storing the trials."""

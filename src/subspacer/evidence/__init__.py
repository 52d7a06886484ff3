"""The honest score, the baselines, and the evidence for the features."""

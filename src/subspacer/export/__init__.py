"""Building, saving and loading the model that leaves Subspacer."""

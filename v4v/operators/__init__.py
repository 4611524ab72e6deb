"""Case operators, by kind of candidate."""

"""Files to networks and data frames, and back."""

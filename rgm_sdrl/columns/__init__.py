"""From a user's columns to a network's inputs, and back."""

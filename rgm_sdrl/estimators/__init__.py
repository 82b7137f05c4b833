"""The estimators' base classes, and how they are saved."""

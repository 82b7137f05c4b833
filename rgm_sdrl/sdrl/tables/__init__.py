"""Ours: the default on tables. A likelihood trains the features, and all that follows is fitted out of fold."""

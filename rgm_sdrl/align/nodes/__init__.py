"""Matches the nodes of two networks by their edges: a few sure pairs first, from which the matching then grows."""

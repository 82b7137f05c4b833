"""Faster ways to the same numbers. Each has a plain twin where it is called, and is tested against it."""

import os

#: The one switch. It is read from the environment, so that it reaches the workers of a sweep.
enabled = os.environ.get("RGM_SDRL_SHORTCUTS") != "0"

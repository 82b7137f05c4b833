"""The methods that SDRL is compared with."""

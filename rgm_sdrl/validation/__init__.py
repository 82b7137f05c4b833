"""How every estimator holds rows out, compares candidates on them, and records what it chose."""

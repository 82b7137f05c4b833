"""Our defaults beside baselines and peers, on real data. Each prints a Markdown table."""

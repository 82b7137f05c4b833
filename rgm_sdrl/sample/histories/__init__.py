"""People with several rows: each is drawn with a first row, and then every later row given those before it."""

"""What the estimators share: checking and scaling inputs, scores, and saving."""

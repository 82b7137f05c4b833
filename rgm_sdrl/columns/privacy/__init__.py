"""What a model must neither store nor repeat: identifiers, rare text values, and a column's lone extremes."""

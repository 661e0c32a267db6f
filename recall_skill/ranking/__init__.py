"""Stage 3: features, weights, order and confidence."""

"""The `semantic` extra. Nothing heavy is imported unless a model is in place."""

"""A home's own files: where it is, its settings, and how they are written."""

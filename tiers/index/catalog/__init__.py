"""The catalog: what the index holds, in SQLite. All of the index's SQL is in this package."""

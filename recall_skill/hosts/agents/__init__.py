"""The coding agents: a table of them, and setting recall up in each."""

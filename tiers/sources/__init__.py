"""Agents' logs, each read into the same `Transcript`."""

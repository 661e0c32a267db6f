"""The files that a conversation wrote, replayed from its tool calls."""

"""Limits that a host needs before it has imported anything."""

MAX_PAYLOAD_BYTES = 16 << 20  # of a hook's input

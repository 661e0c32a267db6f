"""Stage 2: the controller, the gate, and each tier's candidates."""

"""Stage 1: a question's words, dates, pasted text and shape."""

"""The resident helper: a process that keeps one home warm, and answers for the commands that would start cold."""

"""Text and time, with no file or index in sight."""

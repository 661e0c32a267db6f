"""What stands at a cue: each finder takes the text and the cue's span, and gives the spans of secrets."""

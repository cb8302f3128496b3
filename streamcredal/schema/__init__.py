"""What a value, a gap, a label and an id are, for dictionaries, frames, files and messages."""

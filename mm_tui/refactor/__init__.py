"""Changes that are derived from the code, each with the proof that it keeps the program working."""

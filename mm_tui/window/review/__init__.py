"""Diffs, and the screen on which a change is reviewed."""

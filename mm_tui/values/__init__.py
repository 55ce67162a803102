"""Immutable values that cross every boundary. No I/O."""

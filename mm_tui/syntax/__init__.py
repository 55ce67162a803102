"""Reads code with tree-sitter. What differs between languages is in `languages`."""

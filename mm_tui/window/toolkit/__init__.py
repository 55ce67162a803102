"""Rows of text, views, screens and keys on top of Textual. It knows nothing of agents."""

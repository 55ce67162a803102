"""The full-screen window."""

"""The agent file, trust, and mm's own folders."""

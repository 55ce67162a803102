"""Runs programs that a project controls, so that they can read little and change or send nothing."""

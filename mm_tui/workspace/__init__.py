"""The project's files and child processes."""

"""Processes, the sandbox, and all else that differs between operating systems."""

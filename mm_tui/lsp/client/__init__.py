"""Starts language servers, speaks to them, and keeps their picture of the files true."""

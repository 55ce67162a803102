"""Code and Markdown as rows in colour."""

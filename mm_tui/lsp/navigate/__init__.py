"""Questions about code: where a symbol is defined and used, and what is wrong with a file."""

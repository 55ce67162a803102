"""The verdict on a change: what it reaches, who judges that, and the account of every file."""

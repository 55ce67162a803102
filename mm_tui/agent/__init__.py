"""The turn loop, and what it needs: permissions, history, the prompt."""

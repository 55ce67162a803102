"""What the refactorings build their edits from."""

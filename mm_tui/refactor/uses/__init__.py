"""Finds every use that a refactoring must follow, and proves that it did."""

"""mm inside editors, over the Agent Client Protocol."""

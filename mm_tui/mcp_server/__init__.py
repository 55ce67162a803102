"""The lsp tool for other agents, over MCP."""

"""The conversation: its entries, and the cards of tool calls."""

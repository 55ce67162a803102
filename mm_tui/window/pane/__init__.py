"""The pane: a code browser beside the conversation."""

"""Model servers, one file a wire protocol."""

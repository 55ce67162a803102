"""The protocols of model servers, one module each, and what they share."""

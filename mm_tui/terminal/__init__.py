"""CommandHost ends that print lines."""

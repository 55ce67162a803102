"""Front ends that print lines."""

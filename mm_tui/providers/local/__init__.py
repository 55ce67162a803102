"""A model that mm downloads and runs itself, with llama.cpp."""

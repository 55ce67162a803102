"""What jdtls must be told of a Java project: its source folders and libraries."""

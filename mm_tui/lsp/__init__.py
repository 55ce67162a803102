"""Language servers: keeping them true to the disk, asking them, and checking their answers."""

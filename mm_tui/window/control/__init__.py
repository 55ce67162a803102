"""What keys and events do. These modules drive the parts of the screen, which know nothing of them."""

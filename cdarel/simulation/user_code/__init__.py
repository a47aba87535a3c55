"""A researcher's own functions: loading, recognising, sending and checking them."""

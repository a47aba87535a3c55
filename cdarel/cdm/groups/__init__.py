"""Several populations on one test: their own shares, and the items that differ between them."""

"""Results reshaped for a page: which rows and columns to show, and what each column means."""

"""Results for people: plots, HTML pages and CSV tables."""

"""Plumbing that every part shares: errors, files, display, threads and array types."""

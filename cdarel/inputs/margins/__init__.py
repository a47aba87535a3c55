"""Rows that are not examinees: headings and remarks, totals, full points and keys."""

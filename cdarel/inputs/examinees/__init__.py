"""Whose each row is, and which attempt to keep. Start at `people.py`."""

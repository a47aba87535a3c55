"""Answers as written become scores. Start at `scoring.py`."""

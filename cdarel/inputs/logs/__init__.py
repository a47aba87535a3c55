"""Tables with a row for each answer. Start at `long.py`."""

"""Files and Python objects become a `Table`. Start at `opening.py`."""

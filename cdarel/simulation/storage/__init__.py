"""A study's folder. Start at `folder.py`."""

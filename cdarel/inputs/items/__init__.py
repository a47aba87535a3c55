"""Which columns of a table are the items. Start at `columns.py`."""

"""From the records of replications to means with their errors. Start at `pooled.py`."""

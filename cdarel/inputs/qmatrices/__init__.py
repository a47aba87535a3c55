"""Q-matrices in every layout. Start at `reading.py`."""

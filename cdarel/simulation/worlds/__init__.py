"""What is true in one replication. Start at `world.py`."""

"""The judge's model: its sampler and its posterior."""

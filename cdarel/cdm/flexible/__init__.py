"""The flexible model: its sampler, its posterior, and the recipes that calibrate with it."""

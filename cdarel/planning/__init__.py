"""Forecasts of reliability, and the items that would raise it."""

"""Processes that run replications, on this machine or on a cluster."""

"""A module for each command, with an `execute` that takes its options."""

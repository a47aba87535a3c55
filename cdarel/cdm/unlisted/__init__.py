"""Diagnosis without a list of profiles, for many attributes; see docs/many-attributes.md."""

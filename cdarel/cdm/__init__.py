"""Cognitive diagnosis models: profiles, item rules, fitting and classification."""

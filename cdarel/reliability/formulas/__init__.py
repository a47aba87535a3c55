"""The indices that need no refit, as formulas on a posterior."""

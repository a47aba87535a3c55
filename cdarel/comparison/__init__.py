"""Compare fits to the same answers by information criteria and likelihood-ratio tests."""

from cdarel.comparison.comparing import Comparison, compare

__all__ = ["Comparison", "compare"]

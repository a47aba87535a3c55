"""What needs refits or simulation: intervals, retest_refit and the adjusted indices."""

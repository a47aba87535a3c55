"""Evidence that needs little or no model, shared by the diagnostic checks and by IRT."""

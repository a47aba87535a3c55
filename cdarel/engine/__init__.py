"""The latent class engine: likelihood, posterior, expected counts and accelerated EM."""

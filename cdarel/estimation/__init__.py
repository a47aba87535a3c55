"""From answers to a model: the public `fit`, the flexible model's EM, and the choice of `auto`."""

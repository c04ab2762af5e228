"""From labelled accounts to a model: sample them, fit both stages, and test on held-out bots."""

"""How well a model does on accounts that it never saw."""

"""The path that both the cascade and the records of lineage must know."""

MODEL_IN_USE = "models/cascade.safetensors"  # within a store

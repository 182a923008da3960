"""The neural baselines: one trainer, one batcher, shared blocks, and a short file a model."""

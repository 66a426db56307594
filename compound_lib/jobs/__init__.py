"""Jobs and their keys, the cache, workers and the training loop."""

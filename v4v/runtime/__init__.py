"""Getting decisions: environments, workers, sandboxes, the executor and the cache."""

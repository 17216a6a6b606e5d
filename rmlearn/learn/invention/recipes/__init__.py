"""Tasks of prerequisites, learned straight from their words. The search needs numpy, so it is imported on demand."""

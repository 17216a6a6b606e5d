"""The machinery that every learner shares: stages, the loop over them, and the workers."""

"""What the search can minimise. Each is a subclass of `score.Score`."""

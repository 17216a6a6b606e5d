"""Asking for the episodes that prove how many states a flat machine needs."""

"""The one local search over lists of rules."""

"""Hierarchies for one task. Its parts are invented, from its words or from a flat machine."""

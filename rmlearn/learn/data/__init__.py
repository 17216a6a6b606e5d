"""Traces as numbered words, and what each demands of a machine."""

"""Traces, guards and machines, and what they mean. Imports nothing else of ours."""

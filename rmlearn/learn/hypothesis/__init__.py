"""Candidate lists of rules: judging them on the words, and turning them into machines and back."""

"""Machines behind counters: their search, their safe side, their names and their rank."""

"""The Hanoi Omega-Automata format, which Spot and other translators of temporal logic use, read and written."""

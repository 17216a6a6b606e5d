"""Who works on what, and for how long."""

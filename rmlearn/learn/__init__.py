"""From traces to machines."""

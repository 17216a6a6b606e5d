"""Everything that only proposes a machine. No proof rests on it."""

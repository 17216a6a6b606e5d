"""The search for the fewest states. It sees a machine as a table of transitions, and spells that as rules last."""

"""The search for the fewest states. It sees a machine as a table of transitions, and writes that as rules last."""

"""Everything that proves a lower bound: SAT, and merging with backtracking."""

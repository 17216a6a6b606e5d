"""Learning where endings are left to chance: what comes before and after the search under the chance scores."""

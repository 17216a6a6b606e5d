"""The score for unreliable labels: how likely the outcomes are, if a draft is run on a belief over its states."""

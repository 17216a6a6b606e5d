"""Learning with a judge: suggest, judge and refit, until no doubt is left."""

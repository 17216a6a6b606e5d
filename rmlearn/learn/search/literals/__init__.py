"""The kinds of literal. Each is a subclass of `vocabulary.Literals`."""

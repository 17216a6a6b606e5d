"""Learning from unreliable detectors: the machine under which the outcomes are most likely, less a price for size."""

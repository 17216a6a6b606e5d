"""Learning from unreliable detectors: what comes before and after the search under the belief score."""

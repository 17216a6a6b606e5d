"""Prints a file of traces as detectors would have logged it that miss 10% of events and raise 2% false alarms.

python examples/poor_detectors.py traces/key-door.jsonl > noisy.jsonl
"""

import json
import random
import sys
from pathlib import Path

MISSES, FALSE_ALARMS = 0.1, 0.02

rng = random.Random(0)
episodes = [json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()]
names = sorted({name for episode in episodes for label in episode["trace"] for name in label})
for episode in episodes:
    detected = [
        [name for name in names if rng.random() < (1 - MISSES if name in label else FALSE_ALARMS)]
        for label in episode["trace"]
    ]
    print(json.dumps(episode | {"trace": detected}))

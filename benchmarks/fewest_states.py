"""`rmlearn fit --minimize states` on Abbadingo files whose minimal sizes are known.

python benchmarks/fewest_states.py FOLDER [LARGEST]

FOLDER has the files, and answers.csv with the columns `file` and `minimal_dfa_states`.
"""

from __future__ import annotations

import csv
import json
import sys
from pathlib import Path

from measure import FIT, timed


def main(folder: str, largest: str = "99") -> None:
    print("| File | Published states | Found | Proved | Seconds |\n|---|--:|--:|---|--:|")
    for row in csv.DictReader(Path(folder, "answers.csv").read_text().splitlines()):
        if int(row["minimal_dfa_states"]) <= int(largest):
            options = ["--input-format", "abbadingo", "--minimize", "states", "--json"]
            run = timed([*FIT, Path(folder, row["file"]), *options], exit_codes=(0, 3))
            (task,) = json.loads(run.output)["tasks"].values()
            found = f"{task['value'] - 2} | {'yes' if task['proved'] else 'no'}" if task["solved"] else "- | no"
            print(f"| {row['file']} | {row['minimal_dfa_states']} | {found} | {run.seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)

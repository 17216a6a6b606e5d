"""How long `rmlearn fit` runs past its time limit, and past Ctrl-C.

    python benchmarks/stopping.py [FIT-ARGUMENTS...]

It needs traces that cannot be proved within a few seconds. The default is craft-random of the corpus, learned flat.
"""

from __future__ import annotations

import signal
import subprocess
import sys
import time

from measure import CORPUS, FIT, timed

MOMENTS = (0.5, 1, 2, 4, 8)


def after_interrupt(arguments: list[str], moment: float) -> float:
    command = [*FIT, *arguments, "--time-limit", "600"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(moment)
        process.send_signal(signal.SIGINT)
        sent = time.perf_counter()
        if process.wait() != 130:
            sys.exit(f"exit {process.returncode} instead of 130")
        return time.perf_counter() - sent


def main(arguments: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Or a background job would pass on "ignore".
    print("| Stopped after | Seconds past the limit | Seconds past Ctrl-C |\n|--:|--:|--:|")
    for moment in MOMENTS:
        overrun = timed([*FIT, *arguments, "--time-limit", moment], exit_codes=(0, 3)).seconds - moment
        print(f"| {moment} s | {overrun:.2f} | {after_interrupt(arguments, moment):.2f} |", flush=True)


if __name__ == "__main__":
    if {"-h", "--help"} & set(sys.argv):
        print(__doc__)
    else:
        main(sys.argv[1:] or [str(CORPUS / "craft-random" / "train"), "--flat"])

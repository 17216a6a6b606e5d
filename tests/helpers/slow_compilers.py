"""Units of work that pretend to compile. Workers import this file, so it imports little."""

import os
import time

from rmlearn.learn.compilations import compilation


def pretend_to_compile(log, seconds=0.2, then=0):
    with compilation("kernel"), log.open("a", buffering=1) as lines:
        lines.write("begun\n")
        time.sleep(seconds)
        lines.write("done\n")
    time.sleep(then)


def die_compiling_once(log):
    with compilation("kernel"):
        if not log.exists():
            log.touch()
            os._exit(1)
    return "found"

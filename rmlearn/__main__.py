"""Where the process starts, for both `rmlearn` and `python -m rmlearn`."""

import gc
import os


def run() -> None:
    try:
        import signal

        # Until a command runs there is nothing to save, and an import may swallow or rename a KeyboardInterrupt.
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, _quit)
    except KeyboardInterrupt:
        _quit()
    import rmlearn.api  # noqa: F401
    from rmlearn.cli.main import main
    from rmlearn.cli.streams import guard_streams

    guard_streams()
    try:
        main(prog_name="rmlearn")
    finally:
        gc.freeze()  # Python would otherwise spend seconds of a time limit on collecting what a large run leaves.


def _quit(*_: object) -> None:
    os._exit(130)


if __name__ == "__main__":
    run()

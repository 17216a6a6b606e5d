"""Learn reward machines, and hierarchies of them, that explain labelled episodes.

>>> import rmlearn
>>> traces = [
...     rmlearn.Trace([["key"], [], ["door"]], "goal"),
...     rmlearn.Trace([["door"], ["key"], ["key"], ["door"]], "goal"),
...     rmlearn.Trace([[], ["door"], ["door"]], "incomplete"),
... ]
>>> library = rmlearn.fit(traces).library
>>> runner = rmlearn.Runner(library)
>>> runner.step({"key"}).reward, runner.step({"door"}).reward
(0.0, 1.0)

Most programs need only these names:

    read_traces, Trace    Episodes, from files or from memory.
    fit, Library          Learn a machine for each task. A library holds them.
    save, load            Machine files.
    verify                Replay traces on a machine.
    Runner                Run a machine step by step.
    to_text, export       Show a machine, or write it for another tool.
    explain, suggest      What a machine asks for, and which episodes to record next.

`__all__` lists the others by topic, and `rmlearn.rl` has the Gymnasium wrappers and the agents.
"""

# Nothing is imported until a name is used, because this runs before the command can take charge of Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from rmlearn.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        import rmlearn.api as api

        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'rmlearn' has no attribute {name!r}")
        return globals().setdefault(name, getattr(api, name))

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})

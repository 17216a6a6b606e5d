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

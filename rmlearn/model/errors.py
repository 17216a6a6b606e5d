"""What can go wrong: the input is at fault, or looks odd, or we are at fault."""


class InputError(ValueError):
    """Traces, a machine or an option that cannot be used. The message says where and why."""


class InputWarning(UserWarning):
    """Input that can be used, but may not be what the user meant."""


class InternalError(RuntimeError):
    """A bug in rmlearn, such as a learned machine that fails verification."""

"""What can go wrong: the input is at fault, or looks odd, or we are at fault."""


class InputError(ValueError):
    """Traces, a machine or an option that cannot be used. The message says where and why.

    Any `advice` names options of the command, so a caller that has other options can show the `cause` alone.
    """

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice.strip()}" if advice.strip() else cause)
        self.cause, self.advice = cause, advice.strip()


class InputWarning(UserWarning):
    """Input that can be used, but may not be what the user meant."""


class InternalError(RuntimeError):
    """A bug in rmlearn, such as a learned machine that fails verification."""


def quoted(text: str) -> str:
    """Users' text for a message, which stays short however long the text is."""
    return repr(text if len(text) <= 60 else text[:60] + "...")

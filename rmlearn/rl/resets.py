"""Our wrappers start an episode at `reset`, so nothing inside them may start one by itself."""

from __future__ import annotations

from typing import Any

import gymnasium

from rmlearn.model.errors import InputError


def is_wrapped_in(env: gymnasium.Env[Any, Any], wrapper: type) -> bool:
    return isinstance(env, wrapper) or (isinstance(env, gymnasium.Wrapper) and is_wrapped_in(env.env, wrapper))


class ResetCheck:
    """Refuses Gymnasium's `Autoreset` at once, and any other environment that resets itself when it does so."""

    def __init__(self, env: gymnasium.Env[Any, Any], wrapper: str) -> None:
        self._wrapper, self._has_ended = wrapper, False
        if is_wrapped_in(env, gymnasium.wrappers.Autoreset):
            raise InputError(
                f"{wrapper} cannot see the resets of an Autoreset inside it. "
                f"Wrap the other way round: Autoreset({wrapper}(env, ...))"
            )

    def reset(self) -> None:
        self._has_ended = False

    def step(self, ends: bool) -> None:
        if self._has_ended and not ends:
            raise InputError(
                "the environment went on after its episode had ended: call reset() first. "
                f"If a wrapper resets it automatically, put that outside {self._wrapper}"
            )
        self._has_ended = ends

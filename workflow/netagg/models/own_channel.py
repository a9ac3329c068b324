"""`channel: {use: ...}`: a user's function or class that turns scores into a message."""

from base64 import b64decode, b64encode
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np

from netagg.config.exchange import OwnChannel
from netagg.models.user_code import UserCode


class OwnCode:
    def __init__(self, settings: OwnChannel) -> None:
        self._settings, self._code = settings, UserCode(settings, settings.sources)
        self.sources, self._repeats = self._code.sources, False

    def of(self, scores: np.ndarray, seed: int) -> np.ndarray:
        """The message. A run rebuilds messages when it needs them, so the first is made twice as a check."""
        if not scores.size:
            return scores
        message = self._checked(self._call(scores.T, seed), scores.T.shape)
        if not self._repeats and not np.array_equal(message, self._call(scores.T, seed)):
            raise self._code.fault(
                "gives different messages for the same scores. It must keep no state, and draw only from "
                "an argument named `rng`."
            )
        self._repeats = True
        return message.T

    def portable(self) -> OwnChannel:
        """Settings that hold all of the code, and no path."""
        from netagg.models.pickles import dumps

        named = self._settings.use
        with self._code.running():
            pickled = self._settings.pickle or b64encode(dumps(self._given)).decode()
        name = repr(named) if named.given is None else "python:channel"
        kept = {"use": name, "sources": self.sources, "pickle": pickled}
        return self._settings.model_copy(update=kept | {"arguments": {}, "modules": {}, "watched": []})

    @cached_property
    def _given(self) -> tuple[Any, dict[str, Any]]:
        """The object, if it was not named, and the arguments. Ask only while the code is `running`."""
        if not self._settings.pickle:
            return self._settings.use.given, self._settings.arguments
        from netagg.models.pickles import loads

        given, arguments = loads(b64decode(self._settings.pickle))
        return given, arguments

    def _call(self, scores: np.ndarray, seed: int) -> Any:
        with self._code.seeded(seed) as rng:
            given, arguments = self._given
            send = self._code.find() if given is None else given
            if isinstance(send, type):  # Made anew, so that no message depends on those before it.
                send, arguments = send(**arguments, **_asked(send, rng)), {}
            if not callable(send):
                raise self._code.fault("should be a function of the scores, or a class with `__call__`.")
            return send(scores.copy(), **arguments, **_asked(send, rng))

    def _checked(self, result: Any, shape: tuple[int, ...]) -> np.ndarray:
        with self._code.running():
            message = np.asarray(result)
        if message.dtype.kind not in "fiub":
            raise self._code.fault(f"should return an array of real numbers, not {result!r:.60}.")
        if message.shape != shape:
            raise self._code.fault(f"should return the shape of its scores, {shape}, not {message.shape}.")
        if bad := np.count_nonzero(~np.isfinite(message)):
            raise self._code.fault(f"returned NaN or infinity for {bad:,} of {message.size:,} scores.")
        return message.astype(float)


def _asked(function: Any, rng: np.random.Generator) -> dict[str, np.random.Generator]:
    try:
        return {"rng": rng} if "rng" in signature(function).parameters else {}
    except ValueError:  # Some compiled functions have no signature.
        return {}

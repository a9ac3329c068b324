"""Tell the user how far a long run has come."""

import sys
import time

_INTERVAL = 5.0
_MANY_CASES = 1_000


def announce(study: str, doing: str, cases: int) -> None:
    """Before work on all of a study's cases, if they take seconds."""
    if cases >= _MANY_CASES:
        print(f"{study}: {doing} {cases:,} cases", file=sys.stderr)


class Progress:
    """Call it after each agent. `done` counts the agents of earlier stages."""

    def __init__(self, study: str, done: int, total: int) -> None:
        self._study, self._first, self._done, self._total = study, done, done, total
        self._started = self._shown = time.monotonic()

    def __call__(self) -> None:
        self._done += 1
        if time.monotonic() - self._shown >= _INTERVAL:
            self.show()

    def show(self) -> None:
        self._shown = time.monotonic()
        left = (self._shown - self._started) / (self._done - self._first) * (self._total - self._done)
        if left < _INTERVAL:
            return
        wait = (
            f"{left:.0f} s"
            if left < 90
            else f"{left / 60:.0f} min"
            if left < 5400
            else f"{left / 3600:.1f} h"
        )
        print(
            f"{self._study}: {self._done:,} of {self._total:,} agents fitted, about {wait} left",
            file=sys.stderr,
        )

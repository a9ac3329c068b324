"""What each job asks of a cluster."""

from collections.abc import Callable
from math import ceil

from netagg.driver import Driver

_BASE_MEMORY_MB = 700


class Requests:
    """Each request grows with the attempt."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def memory(self, rule: str) -> Callable[..., int]:
        return lambda wildcards, attempt: (
            attempt * ceil(_BASE_MEMORY_MB + self._driver.job(f"{rule}/{wildcards.id}").cost.memory / 1e6)
        )

    def minutes(self, rule: str) -> Callable[..., int]:
        """Five times the estimate, which is for a fast core and a local disk."""
        return lambda wildcards, attempt: (
            attempt * ceil(5 + self._driver.job(f"{rule}/{wildcards.id}").cost.seconds / 12)
        )

"""Tables, figures and the report as targets, and as inputs of users' rules.

Which files a study publishes is known only once it is summarised. So any name is taken at first.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from netagg.store.folder import Store
from netagg.store.versions.publish import study_files, was_published
from netagg.words import suggestion

if TYPE_CHECKING:
    from netagg.pipeline.plan.build import Plan


class PublishedFiles:
    def __init__(self, plan: "Plan", store: Store) -> None:
        self._store = store
        self._summaries = {job.study: ref for ref, job in plan.jobs.items() if job.rule == "summarise"}
        self._asked: list[Path] = []

    def is_users_own(self, path: Path) -> bool:
        """Whether the file lies among the published ones, though no version has put it there."""
        known = path.parent == self._store.root or path.name in (self._names(path.parent.name) or [])
        return path.exists() and not known and not was_published(self._store, path)

    def ask_for(self, path: Path) -> str | None:
        """Why there will be no such file, if that is known already."""
        self._asked.append(path)
        return self._refusal(path)

    def refusals(self) -> list[str]:
        """The same for all that has been asked for, by what is known now."""
        return list(filter(None, map(self._refusal, self._asked)))

    def _refusal(self, path: Path) -> str | None:
        study = path.parent.name
        if path.parent == self._store.root:
            return None
        if study not in self._summaries:
            advice = suggestion(study, self._summaries)
            return f"{path} is asked for, but the config has no study {study!r}. {advice}"
        if (names := self._names(study)) is not None and path.name not in names:
            return f"{path} is asked for, but study {study!r} publishes only {', '.join(names)}."
        return None

    def _names(self, study: str) -> list[str] | None:
        ref = self._summaries.get(study)
        return study_files(self._store.open(ref)) if ref and self._store.is_made(ref) else None

"""The words that a run ends with."""

import textwrap

from netagg.store.folder import Store
from netagg.store.versions.history import find_version


def closing_words(store: Store) -> str:
    manifest = find_version(store, None)
    lines = []
    for name, study in manifest["studies"].items():
        lines += ["", name]
        lines += [
            textwrap.fill(sentence, 110, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
            for sentence in study["verdict"]
        ]
    return "\n".join([*lines, "", f"Version: {manifest['version']}", f"Report:  {store.report.resolve()}"])

"""A version's shareable part: no file in it has a value for any row of the data."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from netagg.errors import NetaggError
from netagg.store.files import write_atomically
from netagg.store.folder import Store
from netagg.versions.history import Manifest
from netagg.versions.publish import published_content


def export(store: Store, manifest: Manifest, target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise NetaggError(f"{target} is not an empty folder. Export into a new one.")
    for path, content in published_content(store, manifest).items():
        write_atomically(target / path, content)
    write_atomically(target / "manifest.json", json.dumps(manifest, indent=1).encode())
    yaml = YAML()  # This dumper keeps the order of parties and agents, which is a setting.
    yaml.default_flow_style = None
    yaml.dump(manifest["config_as_written"], target / "config.yaml")

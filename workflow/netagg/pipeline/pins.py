"""The packages' versions in the conda environment, which are known before it exists."""

from pathlib import Path

from ruamel.yaml import YAML


def pinned_versions(environment: Path) -> dict[str, str]:
    """By each package's Python name, to which conda-forge adds `-base` for a build without extras."""
    pins = (dependency.partition("==") for dependency in YAML(typ="safe").load(environment)["dependencies"])
    return {name.removesuffix("-base"): version for name, _, version in pins if version}

"""Networks of parties that exchange only predictions."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netagg.api.estimators import NetworkClassifier, NetworkRegressor
    from netagg.api.exact import exact
    from netagg.api.fit import fit
    from netagg.api.network_fit import NetworkFit
    from netagg.api.results import Results, load
    from netagg.api.run import run
    from netagg.api.saved import SavedModel, load_model
    from netagg.api.social_study import SocialResult, social_study
    from netagg.api.wire import wire
    from netagg.errors import InputError, NetaggError

__all__ = [
    "SNAKEFILE",
    "InputError",
    "NetaggError",
    "NetworkClassifier",
    "NetworkFit",
    "NetworkRegressor",
    "Results",
    "SavedModel",
    "SocialResult",
    "exact",
    "fit",
    "load",
    "load_model",
    "run",
    "social_study",
    "wire",
]

_BUNDLED = Path(__file__).resolve().with_name("bundled")  # In a checkout, the workflow is around the package.

SNAKEFILE = str((_BUNDLED / "workflow" if _BUNDLED.is_dir() else _BUNDLED.parents[1]) / "Snakefile")
"""The workflow, for a `module` or an `include:` in a Snakefile of your own."""

_HOMES = {
    "InputError": "errors",
    "NetaggError": "errors",
    "NetworkFit": "api.network_fit",
    "fit": "api.fit",
    "NetworkClassifier": "api.estimators",
    "NetworkRegressor": "api.estimators",
    "SavedModel": "api.saved",
    "load_model": "api.saved",
    "wire": "api.wire",
    "exact": "api.exact",
    "run": "api.run",
    "social_study": "api.social_study",
    "SocialResult": "api.social_study",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since every cluster job parses the workflow and must not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'netagg' has no attribute {name!r}")
    return getattr(import_module(f"netagg.{_HOMES.get(name, 'api.results')}"), name)

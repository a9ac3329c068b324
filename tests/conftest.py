import gc
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


SHARED_RUNS = ("models_run", "original")
SLOW_FIRST = ("cluster", *SHARED_RUNS, "parties", "workflow", "extending", "tables", "social", "relay")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker, as do all that share a run of the workflow. Slow ones start first."""

    def shared_run(item):
        return next((name for name in SHARED_RUNS if name in item.fixturenames), None)

    def place(item):
        kind = shared_run(item) or item.path.parent.name
        return SLOW_FIRST.index(kind) if kind in SLOW_FIRST else len(SLOW_FIRST)

    for item in items:
        item.add_marker(
            pytest.mark.xdist_group(shared_run(item) or f"{item.path.parent.name}.{item.path.stem}")
        )
    items.sort(key=place)


def pytest_collection_finish():
    """Or each full collection would go through all packages' objects, and in a fork would copy them."""
    gc.freeze()


@pytest.fixture(scope="session")
def public_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data files are not in ../shared/data")
    return folder

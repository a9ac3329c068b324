import shutil

import pytest

from project import CHECKOUT, Project
from reference import correlated_table, cyclic_path


class Versioned(Project):
    """A project with one small table study, fitted in two stages."""

    def study(self, depth=4, **changes):
        data = {"kind": "table", "path": "t.csv", "label": "y", "drop": ["secret"]}
        network = {"kind": "explicit", "agents": cyclic_path(3, depth)}
        return {"data": data, "holdout": 0, "network": network, "stage_agents": 2} | changes

    def stamps(self):
        return {path.parent: path.stat().st_mtime_ns for path in self.results.glob("store/*/*/artefact.json")}

    def made(self, *options):
        """Run, and list the rule of each artefact that was written."""
        before = self.stamps()
        self.run(*options)
        return sorted(path.parent.name for path, stamp in self.stamps().items() if before.get(path) != stamp)

    def published(self):
        files = [
            self.results / "report.html",
            self.results / "manifest.json",
            *self.results.glob("studies/*/*"),
        ]
        return {file.relative_to(self.results): file.read_bytes() for file in files}

    def versions(self):
        return sorted(path.name for path in (self.results / "versions").iterdir())

    def with_own_code(self):
        """A project on a copy of the code, which a test may edit."""
        copy = self.folder.parent / "code"
        for folder in ("workflow", "profiles", "envs"):
            shutil.copytree(CHECKOUT / folder, copy / folder)
        shutil.copy(CHECKOUT / "Snakefile", copy)
        return Versioned(self.folder, copy)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    project = Versioned(tmp_path_factory.mktemp("original"))
    features, label = correlated_table(400, 3, seed=0)
    table = features.round(4).assign(secret=[f"hush{row}" for row in range(400)], y=label)
    table.to_csv(project.folder / "t.csv", index=False)
    project.configure({"s": project.study()}).run()
    return project


@pytest.fixture
def project(original, tmp_path):
    """A copy, so every test also shows that a results folder works after a move."""
    return Versioned(shutil.copytree(original.folder, tmp_path / "moved here"))


@pytest.fixture(scope="session")
def two_versions(original, tmp_path_factory):
    project = Versioned(shutil.copytree(original.folder, tmp_path_factory.mktemp("two") / "project"))
    exact = {"data": {"kind": "hard", "k": 2, "rows": "infinite"}, "network": {"kind": "path", "depth": 100}}
    project.configure({"s": project.study(depth=6), "other": exact})
    project.rules_made = project.made()
    return project


@pytest.fixture
def later(two_versions, tmp_path):
    """A copy with the version of `original`, and a current one that is deeper and has a second study."""
    return Versioned(shutil.copytree(two_versions.folder, tmp_path / "later"))

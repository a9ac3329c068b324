from netagg.pipeline.steps import progress
from project import Project


def test_progress_counts_earlier_stages_and_estimates_the_rest(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    tick = progress.Progress("deep", done=2000, total=10_000)
    for _ in range(100):
        now[0] += 0.0625
        tick()
    assert capsys.readouterr().err == "deep: 2,080 of 10,000 agents fitted, about 8 min left\n"


def test_a_large_sweep_says_that_it_is_being_planned(tmp_path):
    project, sweep = Project(tmp_path), {"data.rows": list(range(100, 1100))}
    study = {"data": {"kind": "hard", "k": 2, "rows": 100}, "network": {"kind": "path", "depth": 2}}
    project.configure({"few": study, "many": study | {"sweep": sweep}})
    said = project.run("--dry-run").stderr
    assert "many: planning 1,000 cases" in said and "few: planning" not in said

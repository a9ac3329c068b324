from netagg.pipeline.steps import progress


def test_progress_counts_earlier_stages_and_estimates_the_rest(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    tick = progress.Progress("deep", done=2000, total=10_000)
    for _ in range(100):
        now[0] += 0.0625
        tick()
    assert capsys.readouterr().err == "deep: 2,080 of 10,000 agents fitted, about 8 min left\n"

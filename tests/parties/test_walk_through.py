"""The manual's walk-through, typed into two shells."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.api as sm

from consortium import WAITING
from project import CHECKOUT, Project


def test_two_terminals_train_and_score(tmp_path):
    set_up, *commands = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/parties.md").read_text(), re.DOTALL)
    environment = Project(tmp_path).environment | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    }

    def shell(text):
        return subprocess.Popen(
            ["bash", "-ec", text], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        )

    assert shell(set_up).wait(60) == 0
    assert shell(commands[0].replace("--wait", "")).wait(60) == WAITING
    for terminal in [shell("".join(commands[first::2])) for first in (0, 1)]:
        assert "Matched 2,300 of your 2,400 ids" in terminal.communicate(timeout=120)[0]
        assert terminal.returncode == 0
    scores = pd.read_csv(tmp_path / "bank/scores.csv")
    past, new = (
        pd.read_csv(tmp_path / "bank" / name)
        .merge(pd.read_csv(tmp_path / "shop" / name))
        .set_index("customer")
        for name in ("past.csv", "new.csv")
    )
    pooled = sm.Logit(past.pop("default"), sm.add_constant(past)).fit(disp=0)
    assert list(scores["row"]) == list(new.index)
    # The parties hold a quarter of the rows out, and have a penalty.
    assert scores["probability"].to_numpy() == pytest.approx(
        pooled.predict(sm.add_constant(new[past.columns])), abs=0.06
    )
    assert not list((tmp_path / "shop").glob("predictions*"))

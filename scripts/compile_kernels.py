"""Compile the usual kernels now, which each of several processes would otherwise do at its first use."""

import numpy as np
import pandas as pd

import netagg

rows = pd.DataFrame({"x": np.arange(12.0)})
agents = {"a": {"features": ["x"]}, "b": {"features": ["x"], "parents": ["a"]}}
for target, classes in {"binary": 2, "classes": 3, "number": 4}.items():
    for penalty in ("none", "auto"):
        netagg.fit(rows, np.arange(12) % classes, agents, target=target, penalty=penalty)
for family in ("norm", "laplace"):
    sensors = [{"count": 2, "family": family, "likelihood": {"loc": [0, 1]}}]
    netagg.social_study(sensors, {"kind": "ring"}, step_sizes=[0.1], simulation={"effort": 0.05})

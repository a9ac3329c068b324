"""Social learning on a graph of your own: which weights should the agents give each other?

Five stations watch a river. The two upstream measure well, and the others are noisier than they think.
"""

import networkx as nx
import numpy as np
import pandas as pd

import netagg

graph = nx.Graph(
    [("spring", "weir"), ("weir", "mill"), ("weir", "bridge"), ("mill", "bridge"), ("bridge", "port")]
)
noise = {"spring": 1, "weir": 1, "mill": 2, "bridge": 2, "port": 3}
levels = [0, 0.5]
stations = [
    {
        "name": name,
        "family": "norm",
        "likelihood": {"loc": levels, "scale": 1},
        "signal": {"loc": levels, "scale": scale},
    }
    for name, scale in noise.items()
]
study = netagg.social_study(
    stations, graph, hypotheses=["calm", "flood"], step_sizes=[0.02], policies=["recommended", "uniform"]
)
print(study.table("policies")[["policy", "exponent", "error"]].to_string(index=False))
print(study.table("perron").pivot(index="name", columns="policy", values="perron").round(3))

# A flood begins after step 200.
rng, level = np.random.default_rng(0), np.repeat(levels, 200)
readings = pd.DataFrame({name: rng.normal(level, scale) for name, scale in noise.items()})
port = study.predict(readings, "port").set_index("time")["decision_name"]
print(f"The port decides {port[200]} at step 200, and {port[400]} at step 400.")

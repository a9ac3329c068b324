"""Does the paper's upper bound survive if agents send one bit a row in place of their logits?"""

import numpy as np
import pandas as pd

import netagg

rng = np.random.default_rng(0)
hidden = rng.standard_normal((5_000, 3))
features = pd.DataFrame(np.diff(hidden, prepend=0), columns=["x1", "x2", "x3"])  # The hard instance.
label = features.sum(axis=1) > rng.logistic(size=len(features))
agents = {
    f"a{turn}": {"features": [f"x{turn % 3 + 1}"], "parents": [f"a{turn - 1}"] if turn else []}
    for turn in range(192)
}

logits = netagg.fit(features, label, agents).agents
bits = netagg.fit(features, label, agents, channel=np.sign).agents

# The proof needs the logits themselves, so only their run has a bound.
table = pd.DataFrame(
    {
        "agents": logits["depth"],
        "bound": logits["upper_bound"],
        "excess with logits": logits["train_excess"],
        "excess with one bit": bits["train_excess"],
    }
)
print(table.iloc[[2, 11, 47, 191]].to_string(index=False))

# The bound falls as 1 / sqrt(agents), while the excess with one bit has stopped falling.
depth, bound, _, floor = table.iloc[-1]
print(
    f"One bit stays at {floor:.4f}, which breaks the bound past {depth * (bound / floor) ** 2:,.0f} agents."
)

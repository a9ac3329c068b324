"""Time until trees on the credit files have a held-out loss near that of pooled boosting.

Times are processor seconds on one thread, to fit and to score the held-out rows. netagg's is the median of
three, and includes the pooled model. `messages.py` says how to include VertiMosaic.
"""

import os
import time

import pandas as pd
from messages import DATA, FILES, WITHIN, theirs
from sklearn.metrics import log_loss

import netagg


def main():
    if not all(file.is_file() for file in FILES.values()):
        print(f"The credit files are not in {DATA}.")
        return
    tables = {party: pd.read_csv(file, index_col="id") for party, file in FILES.items()}
    label = tables["guest"].pop("y")
    guest, host = (table.add_prefix(f"{party}_") for party, table in tables.items())
    features = guest.join(host)
    agents = {"host": {"features": list(host)}, "guest": {"features": list(guest), "parents": ["host"]}}
    seconds = []
    for _ in range(3):
        start = time.process_time()
        fit = netagg.fit(features, label, agents, model="trees", holdout=0.25)
        probability = fit.predict(features[fit.held_out])["probability"]
        seconds.append(time.process_time() - start)
    held, ours = fit.held_out, sorted(seconds)[1]
    goal = log_loss(label[held], fit.predict(features[held], "pooled")["probability"]) + WITHIN
    rows = {"`netagg.fit` and `predict`, one round": (ours, log_loss(label[held], probability))}
    if python := os.environ.get("VERTIMOSAIC_PYTHON"):
        found = theirs(python, features.index, ~held.to_numpy(), "trees", goal)
        rows |= {f"VertiMosaic, {name}": (taken, loss) for name, (*_, loss, taken) in found}
    print(f"| Trees, goal {goal:.4f} | Seconds | Over netagg's | Held-out loss |\n|---|---|---|---|")
    for name, (taken, loss) in rows.items():
        print(f"| {name} | {taken:.2f} | {taken / ours:.2f} | {loss:.4f} |")


if __name__ == "__main__":
    main()

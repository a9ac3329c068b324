"""VertiMosaic's side of `messages.py` and `trees.py`, for a Python of its own: it needs older packages."""

import json
import sys
import time

import numpy as np
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits
from vertimosaic.models import VFLHistGBDT, VFLLogisticRegression
from vertimosaic.parties import ActiveParty, PassiveParty

# Each model, its settings, and the one among them that counts its steps.
MODELS = {
    "linear": (VFLLogisticRegression, {"max_iter": 500}, "max_iter"),
    "trees": (VFLHistGBDT, {"n_estimators": 64, "max_depth": 4, "max_bins": 32}, "n_estimators"),
}
RATES = {"linear": (0.1, 0.3, 1.0, 2.0, 3.0, 4.0), "trees": (0.1, 0.3, 0.5, 1.0)}  # From its default up.


def parties(data, rows):
    return ActiveParty("guest", data["guest"][rows], data["label"][rows]), [
        PassiveParty("host", data["host"][rows])
    ]


def counted(model, train, held):
    """By its own log of messages, which includes those that score the held-out rows."""
    start = time.process_time()
    model.fit(*train)
    if isinstance(model, VFLHistGBDT):  # Each party needs its own bins to score other rows.
        for fitted, scoring in ((train[0], held[0]), (train[1][0], held[1][0])):
            fitted.share_histogram_routing_state_with(scoring)
    probability = model.predict_proba([held[0], *held[1]])[:, 1]
    sent, seconds = model.transport, time.process_time() - start
    return len(sent.audit_log), sent.estimated_payload_bytes, log_loss(held[0].labels, probability), seconds


def main(file, name, goal):
    data, (kind, settings, steps) = dict(np.load(file)), MODELS[name]
    train, held = parties(data, data["train"]), parties(data, ~data["train"])
    rows, reached = {f"{settings[steps]} steps": counted(kind(**settings), train, held)}, {}
    for rate in RATES[name]:
        losses = kind(**settings, learning_rate=rate).fit(*train, *held).validation_loss_history_
        if min(losses) <= float(goal):
            count = 1 + int(np.argmax(np.array(losses) <= float(goal)))
            reached[rate] = counted(kind(**settings | {steps: count}, learning_rate=rate), train, held)
    for rate in reached:
        if rate in (RATES[name][0], min(reached, key=reached.get)):
            rows[f"stopped at the goal, rate {rate}"] = reached[rate]
    print(json.dumps(rows))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])

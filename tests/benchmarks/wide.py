"""Processor seconds on tables of more columns than rows, and for an agent with thousands of parents.

With the argument `large`, also `penalty: auto` on a long table.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sweep import seconds
from threadpoolctl import threadpool_limits

import netagg

WIDTHS = (1_000, 2_000, 4_000, 8_000)
CASES = {
    "Two classes, with the prior": {},
    "Three classes, with the prior": {"target": "classes"},
    "A number": {"target": "number"},
    "Two classes, `penalty: auto`": {"penalty": "auto"},
}


def table(rows, width, target="binary"):
    """Ten factors lie behind the columns and the label."""
    rng = np.random.default_rng(0)
    loadings, factors = rng.normal(0, 0.1, (10, width)), rng.standard_normal((rows, 10))
    frame = pd.DataFrame(factors @ loadings + rng.standard_normal((rows, width))).add_prefix("x")
    score = factors.sum(axis=1) + rng.logistic(size=rows)
    return frame, {"binary": 1 * (score > 0), "classes": np.digitize(score, [-1.5, 1.5]), "number": score}[
        target
    ]


def two_rounds(frame):
    parties = [list(frame)[::2], list(frame)[1::2]] * 2
    return {f"a{at}": {"features": own, "parents": [f"a{at - 1}"][:at]} for at, own in enumerate(parties)}


def timed(call, *arguments, **options):
    start = time.process_time()
    made = call(*arguments, **options)
    return time.process_time() - start, made


def best_of_three(*call, **options):
    return min((timed(*call, **options) for _ in range(3)), key=lambda each: each[0])


def fit(frame, label, agents, **options):
    fitted = netagg.fit(frame, label, agents, **options)
    assert len(fitted.logits)
    return fitted


def run(frame, label, parties, **fit):
    """From files to the report, on the clock."""
    with tempfile.TemporaryDirectory() as folder:
        files = {f"p{party}": f"p{party}.csv" for party in range(parties)}
        for party, name in enumerate(files.values()):
            own = frame.iloc[:, party::parties].round(4)
            (own if party else own.assign(y=label)).to_csv(Path(folder, name), index_label="id")
        data = {"kind": "table", "path": files, "id": "id", "label": "y"}
        study = {"data": data, "network": {"kind": "path", "passes": 2}, "fit": fit}
        YAML().dump({"studies": {"wide": study}}, Path(folder, "config.yaml"))
        return seconds(folder, "-m", "netagg", "run", "config.yaml")


def header(*cells):
    print("", "| " + " | ".join(cells) + " |", "|---" * len(cells) + "|", sep="\n")


def line(name, values, form=".2f"):
    print("| " + " | ".join([name, *(f"{each:{form}}" for each in values)]) + " |", flush=True)


def growth():
    header("100 rows, two parties, two rounds", *(f"{width:,} columns" for width in WIDTHS))
    for name, options in CASES.items():
        tables = [table(100, width, options.get("target", "binary")) for width in (200, *WIDTHS)]
        line(name, [timed(fit, *each, two_rounds(each[0]), **options)[0] for each in tables][1:])
    header("On the clock", *(f"{width:,} columns" for width in WIDTHS[1::2]))
    line("`netagg run`, with the prior", [run(*table(100, width), 2) for width in WIDTHS[1::2]], ".1f")


def cross_validated(frame, label):
    scaler = StandardScaler().fit(frame)
    return scaler, LogisticRegressionCV(scoring="neg_log_loss").fit(scaler.transform(frame), label)


def rival():
    header("100 rows", "`LogisticRegressionCV`", "`penalty: auto`", "Ratio", "Its held-out loss", "netagg's")
    for width in WIDTHS[1::2]:
        frame, label = table(1_100, width)
        known, agents = (frame[:100], label[:100]), {"all": {"features": list(frame)}}
        theirs, (scaler, model) = best_of_three(cross_validated, *known)
        ours, fitted = best_of_three(fit, *known, agents, penalty="auto")
        chances = (
            model.predict_proba(scaler.transform(frame[100:])),
            fitted.predict(frame[100:])["probability"],
        )
        line(
            f"{width:,} columns",
            [theirs, ours, theirs / ours, *(log_loss(label[100:], each) for each in chances)],
        )


def parents(counts=(1_250, 2_500, 5_000)):
    header("2,000 rows, 20 columns", *(f"{count:,} parents" for count in counts))
    frame, label = table(2_000, 20)
    rng = np.random.default_rng(0)
    pairs = [{"features": rng.choice(list(frame), 2, replace=False).tolist()} for _ in range(counts[-1])]
    stars = [{f"a{at}": pair for at, pair in enumerate(pairs[:count])} for count in counts]
    stars = [star | {"judge": {"parents": list(star)}} for star in stars]
    line("The parents and their child", [timed(fit, frame, label, star)[0] for star in stars])


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    with threadpool_limits(1):
        growth()
        rival()
        parents()
    if "large" in sys.argv:
        header("Three parties, `penalty: auto`", "`netagg run`, on the clock")
        line("1,000,000 rows, 60 columns", [run(*table(1_000_000, 60), 3, penalty="auto")], ".1f")

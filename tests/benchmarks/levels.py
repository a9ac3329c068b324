"""Text columns with many levels: `netagg.fit` against glum, each in a fresh process on one thread.

To include glum, install it in an environment of its own and set `GLUM_PYTHON` to that environment's `python`.
"""

import json
import os
import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd

# Rows, the levels of each text, and whether a few levels have most rows.
SHAPES = [
    (100_000, [800], False),
    (100_000, [800, 800, 800], False),
    (100_000, [800, 50, 20], False),
    (1_000_000, [800], False),
    (10_000, [100], False),
]


def table(rows, texts, skewed):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, 5)), columns=list("abcde"))
    logit = frame.to_numpy() @ rng.normal(0, 0.4, 5)
    for place, count in enumerate(texts):
        chances = np.arange(1.0, count + 1) ** -float(skewed)
        codes = rng.choice(count, rows, p=chances / chances.sum())
        frame[f"text{place}"] = pd.Categorical.from_codes(codes, [f"level {at}" for at in range(count)])
        logit += rng.normal(0, 0.5, count)[codes]
    return frame, (rng.logistic(size=rows) < logit).astype(int)


def with_netagg(frame, label):
    import netagg

    return netagg.fit(frame, label, {"all": {"features": list(frame)}}).logits["all"].to_numpy()


def with_glum(frame, label):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True, gradient_tol=1e-6)
    return model.fit(frame, label).linear_predictor(frame)


def measure(name, shape):
    """The best of three calls, of which the first also loads code. Memory is the process's peak."""
    frame, label = table(*shape)
    times = []
    for _ in range(3):
        start = time.process_time()
        logit = globals()[f"with_{name}"](frame, label)
        times.append(time.process_time() - start)
    loss = np.mean(np.logaddexp(0, logit) - label * logit)
    return min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, loss


def apart(python, name, shape):
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    command = [python, __file__, json.dumps([name, shape])]
    return json.loads(subprocess.check_output(command, env=os.environ | threads)) if python else [np.nan] * 3


def main():
    print("| Rows | Levels | netagg s | glum s | Ratio | netagg MB | glum MB | netagg's loss less glum's |")
    print("|---" * 8 + "|")
    for shape in SHAPES:
        ours, theirs = apart(sys.executable, "netagg", shape), apart(os.getenv("GLUM_PYTHON"), "glum", shape)
        print(
            f"| {shape[0]:,} | {', '.join(map(str, shape[1]))} | {ours[0]:.2f} | {theirs[0]:.2f} "
            f"| {theirs[0] / ours[0]:.1f}x | {ours[1]:.0f} | {theirs[1]:.0f} | {ours[2] - theirs[2]:.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1])))) if sys.argv[1:] else main()

"""The sweep as a plain script: stock statsmodels on all cores, with the same data, columns and metrics."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

from netagg.config.generated import HardData
from netagg.data.prepare_generated import prepare_generated

KS, ROWS, PASSES, REPLICATES = [16, 8, 4], 100_000, 32, 16 if "large" in sys.argv else 8
NODES, MASSES = np.polynomial.hermite_e.hermegauss(60)
MASSES /= MASSES.sum()
KAPPA = MASSES @ (0.25 / np.cosh(NODES / 2) ** 2)


def population_loss(coefficients):
    latent = -np.diff(coefficients, append=0)
    return MASSES @ np.logaddexp(0, np.linalg.norm(latent) * NODES) - KAPPA * latent[-1]


def one_run(k, replicate):
    threadpool_limits(1)
    _, features, label, *_ = prepare_generated(HardData(kind="hard", k=k, rows=ROWS), 0, False, 0, replicate)
    pooled_loss = -sm.Logit(label, features.T).fit(disp=0).llf / ROWS
    logits, rows, heard, coefficients = {}, [], [], np.zeros(k)
    for index in range(k * PASSES):
        result = sm.Logit(label, np.column_stack([features[index % k], *heard])).fit(disp=0)
        heard = [result.fittedvalues]
        logits[f"a{index + 1}"] = heard[0]
        coefficients *= result.params[-1]
        coefficients[index % k] += result.params[0]
        loss = -result.llf / ROWS
        rows.append(
            {
                "k": k,
                "replicate": replicate,
                "depth": index + 1,
                "train_loss": loss,
                "train_excess": loss - pooled_loss,
            }
            | {"population_excess": population_loss(coefficients) - population_loss(np.ones(k))}
            | {"estimate": result.params, "std_error": result.bse}
        )
    pd.DataFrame(logits).to_parquet(f"logits-{k}-{replicate}.parquet")
    return rows


if __name__ == "__main__":
    import seaborn as sns

    os.chdir(Path(sys.argv[1]))
    with ProcessPoolExecutor() as pool:
        runs = [pool.submit(one_run, k, replicate) for k in KS for replicate in range(REPLICATES)]
        agents = pd.DataFrame([row for run in runs for row in run.result()])
    agents.to_parquet("agents.parquet")
    sns.lineplot(agents, x="depth", y="train_excess", hue="k", errorbar=("pi", 100)).figure.savefig(
        "excess.svg"
    )

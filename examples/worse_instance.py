"""Search for Gaussian features on which 8 passes end further from the pooled model than on the paper's.

The theory's bound knows an instance only by B, the sum of its coefficients' sizes, and by Bx, the largest
standard deviation of a feature. So the search keeps both as they are on the hard instance with k = 4.
"""

import numpy as np
from scipy.optimize import minimize

import netagg

K = 4
agents = netagg.wire([f"x{number + 1}" for number in range(K)], network={"kind": "path", "passes": 8})


def excess(covariance: np.ndarray, coefficients: np.ndarray) -> float:
    return netagg.exact(covariance, coefficients, agents)["limit_excess"].iloc[-1]


steps = np.eye(K) - np.eye(K, k=-1)  # Each of the paper's features is a normal less the one before it.
B, BX = K, 2**0.5


def instance(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any 20 numbers as a covariance and coefficients with that B and Bx."""
    loadings, weights = point[: K * K].reshape(K, K), point[K * K :]
    loadings = BX * loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    return loadings @ loadings.T, B * weights**2 / (weights @ weights)  # The loadings can carry any sign.


start = np.append(steps, np.ones(K))
found = minimize(
    lambda point: -np.log(excess(*instance(point))), start, method="BFGS", options={"maxiter": 35}
)
covariance, coefficients = instance(found.x)

print(f"The paper's instance: excess {excess(steps @ steps.T, np.ones(K)):.2g}")
print(f"The worst found: excess {excess(covariance, coefficients):.4f}")
print(f"B = {np.abs(coefficients).sum():.3f}, Bx = {covariance.diagonal().max() ** 0.5:.3f}")
print("Coefficients:", coefficients.round(3), "Covariance:", covariance.round(3), sep="\n")

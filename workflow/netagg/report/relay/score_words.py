"""The measures of the comparison, as the report explains them."""

import math

_LOG_LOSS = "Log loss is the mean surprise at the true class, and lower is better."
EXPLAINED = {
    "binary": (
        f"{_LOG_LOSS} AUC is the chance that a positive row scores above a negative one. Average precision "
        "is the mean share of positives among the rows that score at least as high as a positive one. The "
        "Brier score is the mean squared error of the probability. Lift is how many times as common "
        "positives are in the top tenth of scores."
    ),
    "classes": f"{_LOG_LOSS} Accuracy is the share of rows whose likeliest class is the true one.",
    "number": (
        "Squared error is a mean over rows, and lower is better. RMSE is its root and MAE the mean absolute "
        "error, both in the label's units. R² is the share of the label's variance that the model explains."
    ),
}


def size(count: float) -> str:
    power = min(int(math.log10(max(count, 1)) + 1e-3) // 3, 4)
    return f"{count / 1000**power:.3g}\N{NO-BREAK SPACE}{['B', 'kB', 'MB', 'GB', 'TB'][power]}"

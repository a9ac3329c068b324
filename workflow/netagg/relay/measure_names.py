"""What the measures are called, and which of them people are shown."""

MEASURE_NAMES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "lift": "Lift",
    "slope": "Calibration slope",
    "accuracy": "Accuracy",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
DECIDING = {
    "binary": ["auc", "average_precision", "brier", "lift"],
    "classes": ["accuracy"],
    "number": ["rmse", "mae", "r2"],
}
"""For each target, the measures that a table of scores shows."""

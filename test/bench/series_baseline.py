"""The LightGBM baseline for a Task, with conventional lag, rolling-mean and calendar features."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import lightgbm_baseline
from series_task import Task, get_seasonal_offset

CACHE_DIRECTORY = Path(".cache/bench")
MAX_TRAINING_ROWS = 400_000


def build_features(task: Task, frame: pd.DataFrame, lead: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the steps x features array for lead, and the reference value at each step.

    The model predicts the target minus the reference value.
    """
    target, valid_times = frame[task.target], frame.index.shift(lead)
    is_subdaily = frame.index.freq != "D"
    windows = [2**k for k in range(1, 13 if is_subdaily else 9)]
    seasonal_lags = [
        pd.concat(
            [target.shift(k * period - get_seasonal_offset(lead, period)) for k in range(7)], axis=1
        )
        for period in task.seasonal_periods
    ]
    # A model shared by several leads needs a reference value that follows the time of day.
    reference = seasonal_lags[0].mean(axis=1) if len(task.leads) > 1 else target

    levels = [target.shift(k) for k in range(24 if is_subdaily else 7)]
    levels += [target.rolling(w, min_periods=1).mean() for w in windows]
    levels += seasonal_lags + [values.mean(axis=1) for values in seasonal_lags]
    covariates = frame.drop(columns=task.target)
    features = [reference, target.diff(), covariates.diff()] + [
        level.sub(reference, axis=0) for level in levels
    ]
    features += [
        target.shift(-get_seasonal_offset(lead, period))
        - target.shift(lead - get_seasonal_offset(lead, period))
        for period in task.seasonal_periods
    ]
    features += [covariates.shift(k) for k in range(12 if is_subdaily else 4)]
    features += [covariates.rolling(w, min_periods=1).mean() for w in windows]
    if task.future_covariates:
        future = frame[task.future_covariates]
        features += [future.shift(-k) for k in range(1, lead + 1)]
        features += [future.rolling(w).mean().shift(-lead) for w in (2, 3, 6, 12, 24, 48)]
        features += [future.shift(-lead) - future]
    calendar = [
        valid_times.hour + valid_times.minute / 60,
        valid_times.dayofweek,
        valid_times.dayofyear,
    ]
    x = np.column_stack([*features, *calendar, np.full(len(frame), lead)])
    return x.astype("f4"), reference.to_numpy()


def compute_baseline_mse(task: Task) -> float:
    """Trains one model for all series and leads of task, and returns its test mean squared error.

    The (origin, lead) pairs are subsampled to about MAX_TRAINING_ROWS if there are more.
    """
    sample_fraction = MAX_TRAINING_ROWS / (task.train_end * len(task.frames) * len(task.leads))
    rng, inputs, labels, sampled_origins = np.random.default_rng(0), [], [], []
    for frame in task.frames.values():
        origins = task.get_origins(frame, is_test=False)
        for lead in task.leads:
            x, reference = build_features(task, frame, lead)
            t = origins[
                (rng.random(len(origins)) < sample_fraction) & np.isfinite(reference[origins])
            ]
            inputs.append(x[t])
            labels.append(frame[task.target].to_numpy()[t + lead] - reference[t])
            sampled_origins.append(t)
    order = np.argsort(np.concatenate(sampled_origins), kind="stable")
    model = lightgbm_baseline.fit_booster(
        np.concatenate(inputs)[order], np.concatenate(labels)[order], 3000, num_leaves=31
    )

    def predict_lead(frame: pd.DataFrame, t: np.ndarray, lead: int) -> np.ndarray:
        x, reference = build_features(task, frame, lead)
        return reference[t] + model.predict(x[t])

    forecasts = {}
    for name, frame in task.frames.items():
        t = task.get_origins(frame, is_test=True)
        forecasts[name] = np.stack([predict_lead(frame, t, lead) for lead in task.leads], 1)
    return task.compute_mse(forecasts)


def get_cached_baseline_mse(task: Task) -> float:
    """Returns compute_baseline_mse(task), cached in CACHE_DIRECTORY because it takes minutes.

    The cache key covers the task, its data, the LightGBM version and the baseline's source code.
    """
    digest = hashlib.sha256(
        f"{lightgbm.__version__} {replace(task, frames={}, options={})}".encode()
    )
    for source in ("lightgbm_baseline.py", "series_baseline.py", "series_task.py"):
        digest.update(Path(__file__).with_name(source).read_bytes())
    for frame in task.frames.values():
        digest.update(frame.to_numpy().tobytes())
    path = CACHE_DIRECTORY / f"{task.name}-{digest.hexdigest()[:16]}.json"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute_baseline_mse(task)))
    return json.loads(path.read_text())

"""The LightGBM baseline: gradient-boosted trees, the forecaster most users would try first."""

from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from protocol import HORIZON, QUANTILE_LEVELS, SCORED_LEAD_INDICES, Forecasts, River

DEFAULT_PARAMETERS = {
    "learning_rate": 0.05,
    "num_leaves": 15,
    "feature_fraction": 0.7,
    "num_threads": 1,
    "verbose": -1,
}


def fit_booster(
    x: np.ndarray, y: np.ndarray, max_rounds: int = 600, **parameters: Any
) -> lightgbm.Booster:
    """Selects the round count by early stopping on the last 15% of rows, then refits on all rows.

    The rows of x and y must be in time order. parameters override DEFAULT_PARAMETERS.
    """
    split_index, parameters = len(x) * 85 // 100, DEFAULT_PARAMETERS | parameters
    round_count = lightgbm.train(
        parameters,
        lightgbm.Dataset(x[:split_index], y[:split_index]),
        max_rounds,
        valid_sets=[lightgbm.Dataset(x[split_index:], y[split_index:])],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    ).best_iteration
    return lightgbm.train(parameters, lightgbm.Dataset(x, y), max(round_count, 20))


def build_river_features(river: River) -> np.ndarray:
    """Returns a days x features array of lags, rolling means, season and future weather."""
    values = river.frame.drop(columns="day")
    training_values = values[: river.split_index]
    z = ((values - training_values.mean()) / training_values.std()).ffill().fillna(0)
    angle = 2 * np.pi * river.frame.day.dt.dayofyear / 365.25
    features = [z.shift(k) for k in range(7)]
    features += [z.rolling(days, min_periods=1).mean() for days in (3, 7, 14, 30, 90, 180)]
    features += [np.sin(angle), np.cos(angle), z.flow_m3s.diff()]
    features += [z[river.weather_columns].shift(-k) for k in range(1, HORIZON + 1)]
    features += [z.rain_mm.rolling(k).sum().shift(-k) for k in (2, 3, 7)]
    return pd.concat(features, axis=1).fillna(0).to_numpy("f4")


def forecast_river(river: River) -> Forecasts:
    """Forecasts the test origins, with the weather as a future covariate.

    Each scored lead has one model of the change in flow for the mean and one per quantile level.
    A classifier gives the flood probability. Unscored leads are left at zero.
    """
    x, train_origins, test_origins = (
        build_river_features(river),
        river.get_origins(is_test=False),
        river.get_origins(),
    )
    scale = np.nanstd(river.flow[: river.split_index])
    change = (river.get_future_flow() - river.flow[:, None]) / scale

    def fit_and_predict(labels: np.ndarray, **parameters: Any) -> np.ndarray:
        return fit_booster(x[train_origins], labels[train_origins], **parameters).predict(
            x[test_origins]
        )

    def predict_flow(lead_index: int, **parameters: Any) -> np.ndarray:
        return np.maximum(
            0,
            river.flow[test_origins] + scale * fit_and_predict(change[:, lead_index], **parameters),
        )

    mean, quantiles = (
        np.zeros((len(test_origins), HORIZON)),
        np.zeros((len(test_origins), HORIZON, len(QUANTILE_LEVELS))),
    )
    for k in SCORED_LEAD_INDICES:
        mean[:, k] = predict_flow(k, objective="l2")
        quantiles[:, k] = np.stack(
            [predict_flow(k, objective="quantile", alpha=q) for q in QUANTILE_LEVELS], 1
        )
    flood_probability = fit_and_predict(river.get_flood_labels().astype(float), objective="binary")
    return Forecasts(mean, np.sort(quantiles), flood_probability)

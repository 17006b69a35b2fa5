"""Loads, trains and hindcasts the daily rivers of protocol.py through SQL."""

from typing import Any

import numpy as np
import pandas as pd

from harness import Bench
from protocol import FLOOD_WINDOW_DAYS, HORIZON, TRAIN_DAYS, Forecasts, River

# The weather columns are future covariates ("known") or past covariates ("past").
WEATHER_MODES = ("known", "past")


def read_rivers(bench: Bench, train_days: int = TRAIN_DAYS) -> list[River]:
    """Reads the rivers that --only selects, sorted by name, each with train_days of training."""
    paths = [
        path
        for path in sorted(bench.get_data_path("daily").glob("*.csv"))
        if bench.matches_filter(path.stem)
    ]
    if not paths:
        raise SystemExit(f'No river name matches --only "{bench.name_pattern}".')
    return [River.read_csv(path, train_days) for path in paths]


def load_river(bench: Bench, river: River) -> None:
    """Replaces table "river" with the river's training and test rows."""
    bench.load_table("river", river.frame, day="date")


def train_river(bench: Bench, river: River, weather_mode: str) -> None:
    """Trains a model named weather_mode on the training period. Call load_river first."""
    bench.train_model(
        weather_mode,
        "SELECT * FROM river",
        target="flow_m3s",
        until=river.format_date(river.split_index - 1),
        known_ahead=river.weather_columns if weather_mode == "known" else [],
    )


def pivot_by_origin(river: River, origins: np.ndarray, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """Returns each value column of rows as an origins x HORIZON array.

    Exits if a forecast is missing, because skipping origins would bias the metrics.
    """
    expected_index = pd.MultiIndex.from_product(
        [river.frame.day[origins].dt.date, range(1, HORIZON + 1)]
    )
    aligned = rows.set_index(["issued", "lead"]).reindex(expected_index).astype(float)
    if aligned.isna().any(axis=None):
        raise SystemExit(
            f"River {river.name}: {aligned.isna().any(axis=1).sum()} forecasts are missing."
        )
    return {name: aligned[name].to_numpy().reshape(-1, HORIZON) for name in aligned.columns}


def run_hindcast(
    bench: Bench, river: River, model: str, origins: np.ndarray | None = None, **named: Any
) -> Forecasts:
    """Forecasts origins, by default all test origins. Named arguments go to flood_predict."""
    issue_indexes = river.get_origins() if origins is None else origins

    def predict_interval(coverage: float) -> dict[str, np.ndarray]:
        call = bench.format_call(
            "flood_predict",
            model,
            since=river.format_date(issue_indexes[0]),
            as_of=river.format_date(issue_indexes[-1]),
            threshold=river.flood_threshold,
            coverage=coverage,
            **named,
        )
        rows = bench.fetch_frame(
            "SELECT issued_at::date AS issued, lead, forecast, lower_bound, upper_bound,"
            f" flood_probability FROM {call}"
        )
        return pivot_by_origin(river, issue_indexes, rows)

    # As coverage approaches 0, both bounds of the prediction interval converge to the median.
    outer, inner, median = predict_interval(0.9), predict_interval(0.5), predict_interval(1e-6)
    lower = [interval["lower_bound"] for interval in (outer, inner, median)]
    upper = [interval["upper_bound"] for interval in (inner, outer)]
    flood_probability = outer["flood_probability"][:, FLOOD_WINDOW_DAYS - 1]
    return Forecasts(outer["forecast"], np.stack(lower + upper, 2), flood_probability)


def train_and_hindcast(bench: Bench, river: River, weather_mode: str) -> Forecasts:
    load_river(bench, river)
    train_river(bench, river, weather_mode)
    return run_hindcast(bench, river, weather_mode)


def predict_scenario(
    bench: Bench, river: River, model: str, origins: np.ndarray, query_template: str
) -> dict[str, np.ndarray]:
    """Forecasts each origin from query_template, with %1$L replaced by the origin's date."""
    rows = bench.fetch_frame(
        "SELECT issued_at::date AS issued, lead, forecast, lower_bound, upper_bound,"
        " status <> 'ok' AS flagged FROM unnest(%s::date[]) AS origin,"
        " flood_predict(%s, as_of => origin, query => format(%s, origin))",
        [river.format_date(t) for t in origins],
        model,
        query_template,
    )
    return pivot_by_origin(river, origins, rows)

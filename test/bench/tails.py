"""Calibration where forecasts are high, and reliability of the probabilities of rare floods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from camels import load_basins, train_pooled_model
from harness import Bench, Row, print_table
from protocol import FLOOD_QUANTILE, FLOOD_WINDOW_DAYS, SCORED_LEADS
from rivers import WEATHER_MODES, load_river, read_rivers, train_river

PROBABILITY_BIN_EDGES = [0, 3e-5, 3e-4, 3e-3, 0.03, 0.3, 1]
BOUND_LEVELS = np.array([0.05, 0.95, 0.25, 0.75])
COLUMNS = ["forecast", "lower_bound", "upper_bound", "flood_probability"]


@dataclass
class Hindcast:
    """The forecasts of one series. Each array has one row per origin."""

    observed: np.ndarray  # one column per scored lead, as in mean
    mean: np.ndarray
    bounds: np.ndarray  # origins x SCORED_LEADS x BOUND_LEVELS
    persistence: np.ndarray
    flood_probability: np.ndarray  # columns: above FLOOD_QUANTILE, above the training maximum
    is_flood: np.ndarray

    def get_coverage_mask(self) -> np.ndarray:
        return (self.bounds[..., 0] <= self.observed) & (self.observed <= self.bounds[..., 1])

    def select_top_forecasts(self, fraction: float) -> np.ndarray:
        """Returns the mask of the highest fraction of each lead's forecasts."""
        return self.mean > np.quantile(self.mean, 1 - fraction, axis=0)

    def compute_pinball_skill(self) -> float:
        residual = self.observed[..., None] - self.bounds
        loss = np.maximum(BOUND_LEVELS * residual, (BOUND_LEVELS - 1) * residual).mean()
        return 1 - loss / (np.abs(self.observed - self.persistence[:, None]).mean() / 2)


def fetch_forecasts(bench: Bench, model: str, days: pd.Index, **named: object) -> np.ndarray:
    """Returns a days x SCORED_LEADS x COLUMNS array, with NaN for days without a forecast."""
    call = bench.format_call("flood_predict", model, since=days[0], as_of=days[-1], **named)
    values = ", ".join(f"coalesce({name}, 'NaN')" for name in COLUMNS)
    text = bench.fetch_value(
        f"SELECT string_agg(concat_ws(' ', issued_at::date - '{days[0]}', {values}), ' ')"
        f" FROM {call} WHERE lead IN {SCORED_LEADS}"
    )
    rows = np.array((text or "").split(), float).reshape(-1, len(SCORED_LEADS), 1 + len(COLUMNS))
    forecasts = np.full((len(days), len(SCORED_LEADS), len(COLUMNS)), np.nan)
    forecasts[rows[:, 0, 0].astype(int)] = rows[..., 1:]
    return forecasts


def run_hindcast(
    bench: Bench, model: str, training_flow: pd.Series, test_flow: pd.Series, **named: object
) -> Hindcast:
    """Forecasts every day of test_flow, which is indexed by consecutive dates."""
    thresholds = [float(training_flow.quantile(FLOOD_QUANTILE)), float(training_flow.max())]
    outer, inner = (
        fetch_forecasts(bench, model, test_flow.index, threshold=value, coverage=coverage, **named)
        for value, coverage in zip(thresholds, (0.9, 0.5), strict=True)
    )
    future = np.stack([test_flow.shift(-lead) for lead in range(max(SCORED_LEADS) + 1)], 1)
    is_complete = np.isfinite(future).all(1) & np.isfinite(outer).all((1, 2))
    future, outer, inner = future[is_complete], outer[is_complete], inner[is_complete]
    window_index = SCORED_LEADS.index(FLOOD_WINDOW_DAYS)
    return Hindcast(
        observed=future[:, SCORED_LEADS],
        mean=outer[..., 0],
        bounds=np.concatenate([outer[..., 1:3], inner[..., 1:3]], 2),
        persistence=future[:, 0],
        flood_probability=np.stack([outer[:, window_index, 3], inner[:, window_index, 3]], 1),
        is_flood=future[:, 1 : FLOOD_WINDOW_DAYS + 1].max(1)[:, None] > thresholds,
    )


def summarize_coverage(hindcasts: list[Hindcast]) -> Row:
    def compute_top_coverage(fraction: float) -> float:
        masks = [h.get_coverage_mask()[h.select_top_forecasts(fraction)] for h in hindcasts]
        return np.concatenate(masks).mean()

    return {
        "Series": len(hindcasts),
        "All forecasts": np.concatenate([h.get_coverage_mask() for h in hindcasts]).mean(),
        "Top tenth": compute_top_coverage(0.1),
        "Top hundredth": compute_top_coverage(0.01),
        "Median pinball skill": f"{np.median([h.compute_pinball_skill() for h in hindcasts]):.4f}",
        "Mean pinball skill": f"{np.mean([h.compute_pinball_skill() for h in hindcasts]):.4f}",
    }


def build_reliability_rows(hindcasts: list[Hindcast]) -> list[Row]:
    """Returns the expected and the observed number of floods in each bin of probability."""
    probability = np.concatenate([h.flood_probability for h in hindcasts])
    is_flood = np.concatenate([h.is_flood for h in hindcasts])
    bins = np.digitize(probability, PROBABILITY_BIN_EDGES[1:-1])
    rows = []
    for index, lower_edge in enumerate(PROBABILITY_BIN_EDGES[:-1]):
        row: Row = {"Probability": f"{lower_edge:g} to {PROBABILITY_BIN_EDGES[index + 1]:g}"}
        for column, name in enumerate(("98th percentile", "Training maximum")):
            is_in_bin = bins[:, column] == index
            row[f"{name}: expected"] = probability[is_in_bin, column].sum()
            row[f"{name}: observed"] = int(is_flood[is_in_bin, column].sum())
        rows.append(row)
    return rows


def print_results(title: str, hindcasts: list[Hindcast]) -> None:
    print_table(
        f"{title}: coverage of the 90% interval, by each series' highest forecasts",
        [summarize_coverage(hindcasts)],
    )
    print_table(
        f"{title}: forecasts followed within {FLOOD_WINDOW_DAYS} days by flow above a threshold",
        build_reliability_rows(hindcasts),
    )


def run_river_benchmark(bench: Bench) -> None:
    """Prints the calibration of one model per river, for each weather mode."""
    hindcasts: dict[str, list[Hindcast]] = {mode: [] for mode in WEATHER_MODES}
    for river in read_rivers(bench):
        flow = pd.Series(river.flow, river.frame.day.dt.date)
        load_river(bench, river)
        for mode in WEATHER_MODES:
            train_river(bench, river, mode)
            hindcasts[mode].append(
                run_hindcast(bench, mode, flow[: river.split_index], flow[river.split_index :])
            )
    for mode in WEATHER_MODES:
        print_results(f"Rivers, {mode} weather", hindcasts[mode])


def run_camels_benchmark(bench: Bench) -> None:
    """Prints the calibration of the pooled CAMELS model in its test years."""
    load_basins(bench)
    train_pooled_model(bench, is_pretrained=True)
    hindcasts = []
    for gauge in bench.fetch_frame("SELECT DISTINCT gauge FROM camels").gauge:
        rows = bench.fetch_frame("SELECT day, flow_mm FROM camels WHERE gauge = %s", gauge)
        flow = pd.Series(rows.flow_mm.to_numpy(float), pd.to_datetime(rows.day)).sort_index()
        test_flow = flow.asfreq("D").truncate("1989-09-30", "1999-09-30")
        hindcasts.append(
            run_hindcast(
                bench,
                "camels",
                flow.truncate("1999-10-01", "2008-09-30"),
                test_flow.set_axis(test_flow.index.date),
                series=gauge,
                query="TABLE camels",
            )
        )
    print_results("CAMELS", [hindcast for hindcast in hindcasts if len(hindcast.mean) > 0])

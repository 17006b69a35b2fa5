"""Calibration of intervals and probabilities: short histories, input outages and extreme events."""

import numpy as np
import pandas as pd

from harness import Bench, Row, print_table
from protocol import (
    FLOOD_WINDOW_DAYS,
    SCORED_LEAD_INDICES,
    TRAIN_DAYS,
    Forecasts,
    River,
    compute_coverage_mask,
    compute_nse,
)
from rivers import (
    WEATHER_MODES,
    load_river,
    predict_scenario,
    read_rivers,
    train_and_hindcast,
    train_river,
)

HIGH_FLOW_QUANTILE = 0.9
PROBABILITY_BIN_EDGES = [0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 1]
OUTAGE_DAYS, OUTAGE_ORIGIN_STRIDE = 3, 10
STORM_DAYS, MIN_STORM_CELSIUS = 3, 5


def summarize_coverage(hindcasts: list[tuple[River, Forecasts]]) -> Row:
    """Returns the 90% interval's coverage per river, and pooled over rivers at high flow."""
    coverages, covered_at_high_forecast, covered_at_high_observed = [], [], []
    for river, forecasts in hindcasts:
        observed, high_flow = (
            river.get_future_flow()[river.get_origins()],
            river.compute_training_quantile(HIGH_FLOW_QUANTILE),
        )
        is_covered = compute_coverage_mask(
            observed, forecasts.quantiles[..., 0], forecasts.quantiles[..., -1]
        )
        coverages.append(is_covered.mean())
        covered_at_high_forecast.append(
            is_covered[forecasts.mean[:, SCORED_LEAD_INDICES] > high_flow]
        )
        covered_at_high_observed.append(is_covered[observed[:, SCORED_LEAD_INDICES] > high_flow])
    return {
        "Median": np.median(coverages),
        "Minimum": min(coverages),
        "Maximum": max(coverages),
        "High flow forecast": np.concatenate(covered_at_high_forecast).mean(),
        "High flow observed": np.concatenate(covered_at_high_observed).mean(),
    }


def build_reliability_rows(hindcasts: list[tuple[River, Forecasts]]) -> list[Row]:
    """Returns the mean flood probability and the observed frequency per nonempty bin."""
    probability = np.concatenate([forecasts.flood_probability for _, forecasts in hindcasts])
    is_flood = np.concatenate(
        [river.get_flood_labels()[river.get_origins()] for river, _ in hindcasts]
    )
    bins = np.digitize(probability, PROBABILITY_BIN_EDGES[1:-1])
    return [
        {
            "Probability": f"{PROBABILITY_BIN_EDGES[b]:.0%} to {PROBABILITY_BIN_EDGES[b + 1]:.0%}",
            "Forecasts": int((bins == b).sum()),
            "Mean probability": probability[bins == b].mean(),
            "Observed frequency": is_flood[bins == b].mean(),
        }
        for b in np.unique(bins)
    ]


def run_coverage_benchmark(bench: Bench) -> None:
    """Prints interval coverage for 12 and 4 training years, and a reliability table for 12."""
    coverage_rows, reliability_rows = [], []
    for train_days in (TRAIN_DAYS, TRAIN_DAYS // 3):
        rivers = read_rivers(bench, train_days)
        for mode in WEATHER_MODES:
            hindcasts = [(river, train_and_hindcast(bench, river, mode)) for river in rivers]
            coverage_rows.append(
                {"Years": round(train_days / 365), "Weather": mode} | summarize_coverage(hindcasts)
            )
            if train_days == TRAIN_DAYS:
                reliability_rows += [
                    {"Weather": mode} | row for row in build_reliability_rows(hindcasts)
                ]
    print_table(
        "Coverage of the 90% prediction interval across rivers;"
        " high flow exceeds the training period's 90th percentile",
        coverage_rows,
    )
    print_table(
        f"Reliability of the flood probability within {FLOOD_WINDOW_DAYS} days", reliability_rows
    )


def compute_outage_metrics(bench: Bench, river: River) -> dict[str, Row]:
    """Returns metrics per scenario: complete inputs, missing recent flow, or no future weather."""
    missing_flow_query = (
        f"SELECT day, {', '.join(river.weather_columns)}, CASE WHEN day <= %1$L::date -"
        f" {OUTAGE_DAYS} THEN flow_m3s END AS flow_m3s FROM river"
    )
    scenarios = {
        "past weather": ("past", "TABLE river"),
        f"past weather, last {OUTAGE_DAYS} days of flow missing": ("past", missing_flow_query),
        "known weather": ("known", "TABLE river"),
        "known weather, future rows missing": ("known", "SELECT * FROM river WHERE day <= %1$L"),
    }
    load_river(bench, river)
    for mode in WEATHER_MODES:
        train_river(bench, river, mode)
    origins = river.get_origins()[::OUTAGE_ORIGIN_STRIDE]
    observed, metrics = river.get_future_flow()[origins], {}
    for scenario, (model, query) in scenarios.items():
        forecasts = predict_scenario(bench, river, model, origins, query)
        lower, upper = forecasts["lower_bound"], forecasts["upper_bound"]
        metrics[scenario] = dict(
            zip(
                ("NSE 1", "NSE 3", "NSE 7"),
                compute_nse(observed, forecasts["forecast"]),
                strict=True,
            )
        )
        metrics[scenario] |= {
            "Coverage": compute_coverage_mask(observed, lower, upper).mean(),
            "Interval width / mean flow": (upper - lower)[:, SCORED_LEAD_INDICES].mean()
            / observed.mean(),
            "Fraction with status not ok": forecasts["flagged"].mean(),
        }
    return metrics


def run_outage_benchmark(bench: Bench) -> None:
    """Prints each outage scenario's median metrics over rivers."""
    river_metrics = [compute_outage_metrics(bench, river) for river in read_rivers(bench)]
    print_table(
        f"Outages: medians of {len(river_metrics)} rivers,"
        f" on every {OUTAGE_ORIGIN_STRIDE}th test day",
        [
            {"Scenario": scenario}
            | pd.DataFrame([metrics[scenario] for metrics in river_metrics]).median().to_dict()
            for scenario in river_metrics[0]
        ],
    )


def predict_storm_peak(bench: Bench, river: River, rain_factor: int) -> float:
    """Returns the peak flow, in m3/s, that model "known" forecasts for a synthetic storm.

    The storm is the training period's maximum STORM_DAYS rainfall times rain_factor. It follows
    the test origin at HIGH_FLOW_QUANTILE of flow among those whose next STORM_DAYS are warmer than
    MIN_STORM_CELSIUS, so that the soil is wet and the precipitation is not snow.
    """
    rain = river.frame.rain_mm[: river.split_index]
    storm_end = rain.rolling(STORM_DAYS).sum().idxmax() + 1
    storm_rain = ", ".join(str(rain_factor * mm) for mm in rain[storm_end - STORM_DAYS : storm_end])

    origins = river.get_origins()
    if "temp_c" in river.frame:
        min_celsius = river.frame.temp_c.rolling(STORM_DAYS).min().shift(-STORM_DAYS).to_numpy()
        origins = origins[min_celsius[origins] > MIN_STORM_CELSIUS]
    origin = origins[
        np.argsort(river.flow[origins], kind="stable")[int(HIGH_FLOW_QUANTILE * len(origins))]
    ]

    other_columns = ", ".join(name for name in river.frame.columns if name != "rain_mm")
    query = (
        f"SELECT {other_columns},"
        f" coalesce((ARRAY[{storm_rain}])[day - %1$L::date]::float8, rain_mm) AS rain_mm FROM river"
    )
    return predict_scenario(bench, river, "known", np.array([origin]), query)["forecast"].max()


def find_extreme_peaks(river: River, forecasts: Forecasts) -> list[Row]:
    """Returns the test period's annual peaks that exceed the training period's maximum flow.

    Each row includes the forecast at lead 1. Flows are divided by that maximum.
    """
    training_max, origins = river.compute_training_quantile(1), river.get_origins()
    next_flow = pd.Series(river.flow[origins + 1])
    peak_indices = next_flow.groupby(river.frame.day[origins + 1].dt.year.to_numpy()).idxmax()
    return [
        {
            "River": river.name,
            "Day": river.format_date(origins[i] + 1),
            "Observed": next_flow[i] / training_max,
            "Previous day": river.flow[origins[i]] / training_max,
            "Forecast": forecasts.mean[i, 0] / training_max,
            "Upper bound": forecasts.quantiles[i, 0, -1] / training_max,
        }
        for i in peak_indices
        if next_flow[i] > training_max
    ]


def run_extremes_benchmark(bench: Bench) -> None:
    """Prints how forecasts extrapolate, for synthetic storms and for observed extreme peaks."""
    rain_factors, storm_ratios, peak_rows = (1, 2, 4), [], []
    for river in read_rivers(bench):
        peak_rows += find_extreme_peaks(river, train_and_hindcast(bench, river, "known"))
        storm_ratios.append(
            [
                predict_storm_peak(bench, river, factor) / river.compute_training_quantile(1)
                for factor in rain_factors
            ]
        )
    print_table(
        "Forecast peak / maximum training flow,"
        f" for multiples of the maximum {STORM_DAYS}-day training rainfall",
        [
            {
                "Rainfall": f"{factor} x",
                "Median": np.median(ratios),
                "Minimum": ratios.min(),
                "Rivers above training maximum": f"{(ratios > 1).sum()} of {len(ratios)}",
            }
            for factor, ratios in zip(rain_factors, np.array(storm_ratios).T, strict=True)
        ],
    )
    if peak_rows:
        peaks = pd.DataFrame(peak_rows)
        summary = {"Years": len(peaks)} | peaks.median(numeric_only=True).to_dict()
        summary["Forecast above training maximum"] = int((peaks.Forecast > 1).sum())
        summary["Within the upper bound"] = int((peaks.Observed <= peaks["Upper bound"]).sum())
        title = "Annual peaks above the maximum training flow, as multiples of it, at lead 1"
        print_table(f"{title}: medians", [summary])
        if bench.print_per_river:
            print_table(title, peak_rows)

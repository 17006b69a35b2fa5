"""The horizon's total and peak: flood_predict_summary and flood_sample_paths on rivers."""

import numpy as np
import pandas as pd

from harness import Bench, Row, print_table
from protocol import HORIZON, River
from rivers import WEATHER_MODES, load_river, read_rivers, train_river

PATH_COUNT, PATH_ORIGIN_STRIDE = 100, 10


def compute_crps(samples: np.ndarray, observed: np.ndarray) -> float:
    """Returns the unbiased estimate of the mean CRPS, from an origins x samples array."""
    count = samples.shape[1]
    half_spread = np.sort(samples) @ (2 * np.arange(count) - count + 1) / (count * (count - 1))
    return (np.abs(samples - observed[:, None]).mean(1) - half_spread).mean()


def measure_summary(bench: Bench, river: River, model: str) -> Row:
    """Returns the coverage of the summary's intervals, and the counts for the time of floods."""
    origins = river.get_origins()
    call = bench.format_call("flood_predict_summary", model, since=river.format_date(origins[0]))
    summary = bench.fetch_frame(
        "SELECT issued_at::date AS issued, total_lower, total_upper, peak_lower, peak_upper,"
        " peak_earliest::date - issued_at::date AS earliest_lead,"
        f" peak_latest::date - issued_at::date AS latest_lead FROM {call}"
    )
    summary = summary.set_index("issued").loc[river.frame.day[origins].dt.date]
    observed = river.get_future_flow()[origins]
    total, peak, peak_lead = observed.sum(1), observed.max(1), observed.argmax(1) + 1
    floods = summary.assign(lead=peak_lead)[peak > river.flood_threshold]
    return {
        "Total covered": ((summary.total_lower <= total) & (total <= summary.total_upper)).mean(),
        "Peak covered": ((summary.peak_lower <= peak) & (peak <= summary.peak_upper)).mean(),
        "floods": len(floods),
        "timed_floods": floods.lead.between(floods.earliest_lead, floods.latest_lead).sum(),
        "window_days": (floods.latest_lead - floods.earliest_lead + 1).sum(),
    }


def measure_paths(bench: Bench, river: River, model: str) -> Row:
    """Compares paths with the same values shuffled between paths, and with flood_probability."""
    origins = river.get_origins()[::PATH_ORIGIN_STRIDE]
    days = [river.format_date(origin) for origin in origins]
    rows = bench.fetch_frame(
        "SELECT (SELECT string_agg(value::text, ' ') FROM flood_sample_paths(%s, %s, as_of => day))"
        " AS paths, (SELECT max(flood_probability) FROM flood_predict(%s, as_of => day,"
        " threshold => %s)) AS probability FROM unnest(%s::date[]) AS day",
        *(model, PATH_COUNT, model, river.flood_threshold, days),
    )
    paths = np.array([text.split() for text in rows.paths], float).reshape(-1, PATH_COUNT, HORIZON)
    shuffled = np.random.default_rng(0).permuted(paths, axis=1)
    total = river.get_future_flow()[origins].sum(1)
    lower, upper = np.quantile(shuffled.sum(2), [0.05, 0.95], axis=1, method="weibull")
    frequency = (paths.max(2) > river.flood_threshold).mean(1)
    return {
        "Total covered, independent leads": ((lower <= total) & (total <= upper)).mean(),
        "CRPS / independent leads": compute_crps(paths.sum(2), total)
        / compute_crps(shuffled.sum(2), total),
        "Difference from flood_probability": np.abs(frequency - rows.probability).mean(),
    }


def run_benchmark(bench: Bench) -> None:
    """Prints medians over rivers. The figures for the peak's time pool all floods."""
    metrics: dict[str, list[Row]] = {mode: [] for mode in WEATHER_MODES}
    for river in read_rivers(bench):
        load_river(bench, river)
        for mode in WEATHER_MODES:
            train_river(bench, river, mode)
            metrics[mode].append(
                measure_summary(bench, river, mode) | measure_paths(bench, river, mode)
            )
    rows = []
    for mode in WEATHER_MODES:
        frame = pd.DataFrame(metrics[mode])
        counts = frame[["floods", "timed_floods", "window_days"]].sum()
        rows.append(
            {"Weather": mode}
            | frame.drop(columns=counts.index).median().to_dict()
            | {
                "Peak time covered": counts.timed_floods / counts.floods,
                "Days in its interval": counts.window_days / counts.floods,
            }
        )
    print_table(f"90% intervals and sample paths over {HORIZON} days", rows)

"""Forecast accuracy on daily rivers under protocol.py, and the CPU time of training."""

import time

import numpy as np
import pandas as pd

import lightgbm_baseline
from harness import Bench, Row, print_table
from protocol import SCORED_LEADS, compute_error_ratios, compute_metrics
from rivers import (
    WEATHER_MODES,
    load_river,
    read_rivers,
    run_hindcast,
    train_and_hindcast,
    train_river,
)

METRIC_HEADINGS = {f"nse{k}": f"NSE {k}" for k in SCORED_LEADS} | {
    "pinball_skill": "Pinball skill",
    "coverage90": "Coverage",
    "brier_skill": "Brier skill",
}
CPU_TIME_RIVER_COUNT = 4


def print_accuracy(
    bench: Bench, title: str, metrics: dict[str, dict[str, Row]], prototype_key: str
) -> None:
    """Prints median metrics, and error ratios to the baselines in peer-scores.tsv.

    metrics is keyed by weather mode, then by river. prototype_key is the value of that file's
    "peer" column for the prototype: an MLP ensemble in PyTorch without a rainfall-runoff model.
    """
    baseline_metrics = pd.read_csv(bench.get_data_path("peer-scores.tsv"), sep="\t")
    baseline_metrics = baseline_metrics.set_index(["weather", "peer", "river"]).sort_index()
    baseline_keys = {"LightGBM": "lightgbm", "LSTM": "lstm", "prototype": prototype_key}

    def summarize_metrics(weather_mode: str, frame: pd.DataFrame) -> Row:
        row = {"Weather": weather_mode} | frame.median().rename(METRIC_HEADINGS).to_dict()
        for heading, key in baseline_keys.items():
            ratios = compute_error_ratios(frame, baseline_metrics.loc[weather_mode, key])
            row[f"Ratio to {heading}"] = " / ".join(f"{ratio:.3f}" for ratio in ratios)
        return row

    frames = {mode: pd.DataFrame(by_river).T for mode, by_river in metrics.items()}
    print_table(
        f"{title}: medians of {len(frames['past'])} rivers;"
        " ratios are of squared error / pinball loss / Brier score",
        [summarize_metrics(mode, frame) for mode, frame in frames.items()],
    )
    if bench.print_per_river:
        rows = [
            {"River": name} | summarize_metrics(mode, frame.loc[[name]])
            for mode, frame in frames.items()
            for name in frame.index
        ]
        print_table(f"{title}: metrics per river", rows)


def run_per_river_benchmark(bench: Bench) -> None:
    """Prints the accuracy of one model per river, in each weather mode."""
    rivers = read_rivers(bench)
    metrics = {
        mode: {r.name: compute_metrics(r, train_and_hindcast(bench, r, mode)) for r in rivers}
        for mode in WEATHER_MODES
    }
    print_accuracy(bench, "One model per river", metrics, "prototype")


def run_pooled_benchmark(bench: Bench) -> None:
    """Prints the accuracy of one model trained on all rivers, in each weather mode."""
    rivers = read_rivers(bench)
    all_rows = pd.concat([river.frame.assign(river=river.name) for river in rivers])
    training_rows = pd.concat(
        [river.frame[: river.split_index].assign(river=river.name) for river in rivers]
    )

    # The test periods start on different dates, so a single "until" cannot exclude them all.
    bench.load_table("rivers", all_rows, river="text", day="date")
    bench.load_table("training", training_rows, river="text", day="date")
    weather_columns = sorted({name for river in rivers for name in river.weather_columns})
    metrics = {}
    for mode in WEATHER_MODES:
        bench.train_model(
            "pooled",
            "SELECT * FROM training",
            target="flow_m3s",
            series_column="river",
            known_ahead=weather_columns if mode == "known" else [],
        )
        metrics[mode] = {
            r.name: compute_metrics(
                r, run_hindcast(bench, r, "pooled", series=r.name, query="TABLE rivers")
            )
            for r in rivers
        }
    print_accuracy(bench, "One pooled model", metrics, "prototype_pooled")


def run_cpu_time_benchmark(bench: Bench) -> None:
    """Compares single-core CPU time and squared error with LightGBM, on a sample of rivers."""
    rivers, rows = read_rivers(bench), []
    for river in rivers[:: -(-len(rivers) // CPU_TIME_RIVER_COUNT)]:
        load_river(bench, river)
        with bench.limit_cores(1):
            start_time = bench.read_cpu_seconds()
            train_river(bench, river, "known")
            pg_flood_seconds = bench.read_cpu_seconds() - start_time
        start_time = time.process_time()
        baseline_forecasts = lightgbm_baseline.forecast_river(river)
        baseline_seconds = time.process_time() - start_time
        metrics = [
            pd.DataFrame([compute_metrics(river, forecasts)])
            for forecasts in (run_hindcast(bench, river, "known"), baseline_forecasts)
        ]
        rows.append(
            {
                "River": river.name,
                "flood_train (s)": pg_flood_seconds,
                "LightGBM (s)": baseline_seconds,
                "Time ratio": pg_flood_seconds / baseline_seconds,
                "Squared error ratio": np.asarray(compute_error_ratios(*metrics))[0],
            }
        )
    print_table(
        "CPU time to train on 12 years with known weather; ratios are pg_flood / LightGBM", rows
    )

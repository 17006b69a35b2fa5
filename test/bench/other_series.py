"""Accuracy on hourly, multi-gauge and electricity series, against naive forecasts and LightGBM."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness import Bench, print_table
from protocol import TEST_DAYS
from series_baseline import get_cached_baseline_mse
from series_task import Task, compute_naive_mse


def generate_tasks(bench: Bench) -> Iterator[Task]:
    def read_frame(file_name: str, frequency: str) -> pd.DataFrame:
        frame = pd.read_csv(
            bench.get_data_path(f"other/{file_name}"), index_col=0, parse_dates=True
        )
        return frame.rename_axis("at").asfreq(frequency).dropna(axis=1, how="all")

    frame = read_frame("gb_severn_plynlimon.csv.gz", "h")
    split_index = frame.index.searchsorted("2001-01-01")
    yield Task(
        "severn_hourly",
        {"only": frame},
        "flow_m3s",
        [24],
        split_index,
        split_index,
        future_covariates=["rain_mm"],
    )

    frame = read_frame("severn_network.csv", "D")
    split_index = len(frame) - TEST_DAYS
    yield Task("severn_outlet", {"only": frame}, "flow_m3s_54057", [1], split_index, split_index)

    frame = read_frame("vic_elec.csv", "30min")
    split_index = len(frame) - 365 * 48
    yield Task(
        "demand",
        {"only": frame},
        "demand_mwh",
        [48],
        split_index,
        split_index,
        ["temp_c", "holiday"],
        (48, 336),
    )

    # Published models use the validation rows only for early stopping. flood_train would also
    # train on them, so it runs once without those rows and once with them.
    frame = read_frame("ETTh1.csv", "h")[:14400]
    frame = (frame - frame[:8640].mean()) / frame[:8640].std(ddof=0)
    frames = {name: frame[name].to_frame("value") for name in frame.columns}
    for name, train_end in (("etth1", 8640), ("etth1_with_validation", 11520)):
        yield Task(
            name, frames, "value", list(range(1, 97)), train_end, 11520, seasonal_periods=(24, 168)
        )


def compute_pg_flood_mse(bench: Bench, task: Task) -> float:
    """Trains one model on all series of task, and returns its test mean squared error."""
    rows = pd.concat(task.frames, names=["name"]).reset_index()
    bench.load_table(
        "series", rows, name="text", at="timestamptz" if task.time_index.tz else "timestamp"
    )
    bench.train_model(
        task.name,
        "TABLE series",
        task.options,
        target=task.target,
        series_column="name",
        horizon=task.leads[-1],
        known_ahead=task.future_covariates,
        until=str(task.time_index[task.train_end - 1]),
    )
    call = bench.format_call(
        "flood_predict", task.name, since=str(task.time_index[task.test_start - 1])
    )
    forecasts = bench.fetch_frame(
        "SELECT series, issued_at::timestamp, array_agg(forecast ORDER BY lead) AS forecasts"
        f" FROM {call} WHERE lead = ANY (%s) GROUP BY 1, 2",
        task.leads,
    ).set_index(["series", "issued_at"])["forecasts"]
    timestamps = task.time_index.tz_localize(None)
    return task.compute_mse(
        {
            name: np.stack(forecasts[name].loc[timestamps[task.get_origins(frame, True)]].tolist())
            for name, frame in task.frames.items()
        }
    )


def run_benchmark(bench: Bench) -> None:
    rows = []
    for task in generate_tasks(bench):
        if bench.matches_filter(task.name):
            mse, baseline_mse = compute_pg_flood_mse(bench, task), get_cached_baseline_mse(task)
            naive_mses = [compute_naive_mse(task, period) for period in (1, *task.seasonal_periods)]
            rows.append(
                {
                    "Series": task.name,
                    "pg_flood": mse,
                    "Persistence": naive_mses[0],
                    "Seasonal naive": min(naive_mses[1:], default=np.nan),
                    "LightGBM": baseline_mse,
                    "Ratio to best naive": mse / min(naive_mses),
                    "Ratio to LightGBM": mse / baseline_mse,
                }
            )
    print_table("Other series: mean squared error", rows)

"""Eight public forecasting benchmarks, against their published scores and AutoETS's CPU time."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import Bench, Row, print_table

QUANTILE_LEVELS = np.arange(1, 10) / 10
PUBLISHED_MODELS = {"auto_ets": "AutoETS", "tirex": "TiRex"}
TIMED_TASKS = ("m3_yearly", "m3_quarterly", "m3_monthly", "tourism_monthly")
SINGLE_SERIES_COUNT = 100


@dataclass
class GeneralTask:
    name: str
    horizon: int
    seasonality: int  # for the scores and AutoETS; pg_flood is not told
    training_rows: pd.DataFrame  # series, at, value
    test_rows: pd.DataFrame  # the last horizon rows of each series

    def select_series(self, names: Any) -> "GeneralTask":
        return replace(
            self,
            training_rows=self.training_rows[self.training_rows.series.isin(names)],
            test_rows=self.test_rows[self.test_rows.series.isin(names)],
        )

    def compute_mase(self, medians: Any) -> float:
        """Returns the mean over series of the MAE over the seasonal naive's in-sample MAE."""
        by_series = self.training_rows.groupby("series").value
        scales = by_series.diff(self.seasonality).abs().groupby(self.training_rows.series).mean()
        errors = (self.test_rows.value - medians).abs().groupby(self.test_rows.series).mean()
        return float((errors / scales)[scales > 0].mean())


def read_tasks(bench: Bench) -> dict[str, GeneralTask]:
    tasks = {}
    for row in pd.read_csv(bench.get_data_path("general/tasks.csv")).itertuples():
        frame = pd.read_csv(
            bench.get_data_path(f"general/{row.name}.csv.gz"), dtype={"series": str}
        )
        is_test = frame.groupby("series").cumcount(ascending=False) < row.horizon
        tasks[row.name] = GeneralTask(
            row.name, row.horizon, row.seasonality, frame[~is_test], frame[is_test]
        )
    return tasks


def forecast_task(bench: Bench, task: GeneralTask) -> tuple[Any, float]:
    """Returns the quantiles for each test row, and the CPU seconds of training and forecasting."""
    bench.load_table("history", task.training_rows, series="text", at="timestamp")
    start_seconds = bench.read_cpu_seconds()
    with bench.limit_cores(1):
        bench.train_model(
            "general", "TABLE history", target="value", series_column="series", horizon=task.horizon
        )
    forecasts = bench.fetch_frame(
        "SELECT series, valid_local, array_agg(value ORDER BY quantile) AS quantiles"
        " FROM flood_predict_quantiles('general', %s) GROUP BY 1, 2",
        QUANTILE_LEVELS.tolist(),
    ).set_index(["series", "valid_local"])["quantiles"]
    seconds = bench.read_cpu_seconds() - start_seconds
    bench.execute_sql("SELECT flood_drop('general')")
    keys = pd.MultiIndex.from_arrays([task.test_rows.series, pd.to_datetime(task.test_rows["at"])])
    missing = [np.nan] * len(QUANTILE_LEVELS)
    quantiles = np.array([forecasts.get(key, missing) for key in keys], dtype=float)
    if np.isnan(quantiles[task.test_rows.value.notna()]).any():
        raise SystemExit(f"{task.name}: some observed test rows have no forecast.")
    return quantiles, seconds


def score_quantiles(task: GeneralTask, quantiles: Any) -> Row:
    observed = task.test_rows.value.to_numpy()
    residuals = (observed[:, None] - quantiles)[~np.isnan(observed)]
    pinball = np.maximum(QUANTILE_LEVELS * residuals, (QUANTILE_LEVELS - 1) * residuals)
    return {
        "MASE": task.compute_mase(quantiles[:, len(QUANTILE_LEVELS) // 2]),
        "WQL": 2 * pinball.mean(axis=1).sum() / np.nansum(np.abs(observed)),
        "80% coverage": np.mean((residuals[:, 0] >= 0) & (residuals[:, -1] <= 0)),
    }


def run_autoets(task: GeneralTask) -> tuple[Any, float]:
    """Returns AutoETS's forecast for each test row, and its CPU seconds."""
    groups = task.training_rows.groupby("series", sort=False).value
    request = {
        "horizon": task.horizon,
        "seasonality": task.seasonality,
        "histories": [values.tolist() for _, values in groups],
    }
    script = Path(__file__).with_name("autoets_baseline.py")
    output = subprocess.check_output(
        [os.environ.get("AUTOETS_PYTHON", sys.executable), script],
        input=json.dumps(request),
        text=True,
    )
    response = json.loads(output)
    return np.concatenate(response["forecasts"]), response["seconds"]


def run_accuracy_benchmark(bench: Bench) -> None:
    published = pd.read_csv(bench.get_data_path("general/scores.csv")).set_index(["model", "task"])
    rows = {}
    for name, task in read_tasks(bench).items():
        if bench.matches_filter(name):
            rows[name] = score_quantiles(task, forecast_task(bench, task)[0]) | {
                f"{heading} {metric}": published.loc[(model, name), metric]
                for model, heading in PUBLISHED_MODELS.items()
                for metric in ("MASE", "WQL")
            }
    table = pd.DataFrame(rows).T
    naive = published.loc["seasonal_naive"].loc[table.index]
    table.loc["Over seasonal naive"] = {
        column: np.exp(np.log(table[column] / naive[column.split()[-1]]).mean())
        for column in table.columns.drop("80% coverage")
    }
    print_table("General series", table.reset_index(names="Task").to_dict("records"))


def run_single_series_benchmark(bench: Bench) -> None:
    """Trains one model for each of some random M3 monthly series."""
    task = read_tasks(bench)["m3_monthly"]
    names = np.random.default_rng(0).choice(
        task.test_rows.series.unique(), SINGLE_SERIES_COUNT, False
    )
    task = task.select_series(names)
    quantiles = np.concatenate(
        [
            forecast_task(bench, task.select_series([name]))[0]
            for name in task.test_rows.series.unique()
        ]
    )
    row = score_quantiles(task, quantiles) | {
        "AutoETS MASE": task.compute_mase(run_autoets(task)[0])
    }
    print_table(f"{SINGLE_SERIES_COUNT} M3 monthly series, each trained alone", [row])


def run_cpu_time_benchmark(bench: Bench) -> None:
    tasks = read_tasks(bench)
    table = pd.DataFrame(
        {
            name: {
                "pg_flood": forecast_task(bench, tasks[name])[1],
                "AutoETS": run_autoets(tasks[name])[1],
            }
            for name in TIMED_TASKS
        }
    ).T
    table.loc["Total"] = table.sum()
    table["Ratio"] = table.AutoETS / table.pg_flood
    print_table(
        "CPU seconds to train and forecast", table.reset_index(names="Task").to_dict("records")
    )

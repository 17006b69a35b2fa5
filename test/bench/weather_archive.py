"""Training on archived GFS runs at two reservoirs, against a model without future weather."""

import pandas as pd

from harness import Bench, Row, print_table

SITES = ("cougar", "detroit")
COLUMN_SETS = (["rain_mm"], ["rain_mm", "temp_c"])
LAST_TRAINING_DAY = "2013-12-31"
ERROR_QUERY = """
    SELECT avg((forecast - flow) ^ 2) AS squared_error,
           avg((flow BETWEEN lower_bound AND upper_bound)::int)::float8 AS coverage
    FROM flood_predict(%s, since => date %s + 1, weather => %s)
    JOIN site ON day = valid_at::date
    WHERE issued_at::date IN (SELECT issued_at FROM runs)"""


def measure_errors(bench: Bench, columns: list[str], training_runs: str | None) -> pd.Series:
    """training_runs is a condition on table "runs", or None for a model without future weather."""
    runs = f"SELECT issued_at, day, {', '.join(columns)} FROM runs"
    bench.train_model(
        "site",
        f"SELECT day, flow, {', '.join(columns)} FROM site",
        target="flow",
        until=LAST_TRAINING_DAY,
        known_ahead=columns if training_runs else [],
        weather=f"{runs} WHERE {training_runs}" if training_runs else None,
    )
    weather = runs if training_runs else None
    return bench.fetch_frame(ERROR_QUERY, "site", LAST_TRAINING_DAY, weather).iloc[0]


def measure_site(bench: Bench, site: str, columns: list[str]) -> Row:
    past_only = measure_errors(bench, columns, None)
    row: Row = {"Site": site, "Columns": ", ".join(columns)}
    for heading, condition in {"With archive": "true", "Without": "false"}.items():
        errors = measure_errors(bench, columns, condition)
        row[f"{heading}: error ratio"] = errors.squared_error / past_only.squared_error
        row[f"{heading}: coverage"] = errors.coverage
    return row


def run_benchmark(bench: Bench) -> None:
    """Prints squared error over the past-only model's, and coverage, at leads 1 to 7."""
    rows = []
    for site in SITES:
        directory = bench.get_data_path("weather")
        bench.load_table("site", pd.read_csv(directory / f"{site}_observed.csv.gz"), day="date")
        runs = pd.read_csv(directory / f"{site}_weather.csv.gz")
        bench.load_table("runs", runs, day="date", issued_at="date")
        rows += [measure_site(bench, site, columns) for columns in COLUMN_SETS]
    print_table("Real weather forecasts: squared error over the past-only model's", rows)

"""Accuracy on rivers with only 90 or 365 days of flow, against the scores of release 0.1.0."""

from itertools import product

import pandas as pd
import psycopg

from accuracy import METRIC_HEADINGS
from harness import Bench, print_table
from protocol import Forecasts, River, compute_error_ratios, compute_metrics
from rivers import load_river, read_rivers, run_hindcast

RECORD_DAYS = (90, 365)
TRAINING_INTERVAL_DAYS = 91
EARLIER_WEATHER_DAYS = 730

HOURLY_RECORD_DAYS = (30, 90)
HOURLY_TEST_DAYS = 45
HOURLY_START_DAYS = pd.date_range("2001-01-01", periods=24, freq="106D")
HOURLY_SCORE_QUERY = """
    SELECT avg((flow_m3s BETWEEN lower_bound AND upper_bound)::int)::float8 AS coverage,
           avg((forecast - flow_m3s) ^ 2) AS squared_error,
           avg((persistence - flow_m3s) ^ 2) AS persistence_error
    FROM flood_predict('hourly', since => %s, as_of => %s) JOIN hourly ON at = valid_local
    JOIN (SELECT at::timestamptz AS issued_at, flow_m3s AS persistence FROM hourly) AS origins
         USING (issued_at)"""


def forecast_period(bench: Bench, river: River, record_days: int, start_index: int) -> Forecasts:
    """Trains on the record_days before start_index, and forecasts one training interval.

    If the record has too few rows to train on, the forecast is persistence.
    """
    first_flow_index = start_index - record_days
    query = (
        f"SELECT day, {', '.join(river.weather_columns)},"
        f" CASE WHEN day >= '{river.format_date(first_flow_index)}' THEN flow_m3s END AS flow_m3s"
        f" FROM river WHERE day >= '{river.format_date(first_flow_index - EARLIER_WEATHER_DAYS)}'"
    )
    origins = river.get_origins()
    origins = origins[(origins >= start_index) & (origins < start_index + TRAINING_INTERVAL_DAYS)]
    if len(origins) == 0:
        return Forecasts.from_persistence(river, origins)
    bench.execute_sql("SELECT flood_drop(model) FROM flood.models WHERE model = 'short'")
    try:
        bench.train_model(
            "short",
            query,
            target="flow_m3s",
            until=river.format_date(start_index - 1),
            known_ahead=river.weather_columns,
        )
    except psycopg.errors.InvalidParameterValue:
        return Forecasts.from_persistence(river, origins)
    return run_hindcast(bench, river, "short", origins)


def run_benchmark(bench: Bench) -> None:
    """Prints the median metrics for each record length, with known weather."""
    released = pd.read_csv(bench.get_data_path("release-0.1.0-scores.tsv"), sep="\t")
    released = released[released.weather == "known"].set_index(["peer", "river"]).sort_index()
    metrics: dict[int, dict[str, dict[str, float]]] = {days: {} for days in RECORD_DAYS}
    for river in read_rivers(bench):
        load_river(bench, river)
        starts = range(river.split_index, len(river.frame), TRAINING_INTERVAL_DAYS)
        for days in RECORD_DAYS:
            periods = [forecast_period(bench, river, days, start) for start in starts]
            metrics[days][river.name] = compute_metrics(river, Forecasts.concatenate(periods))
    rows = []
    for days, by_river in metrics.items():
        frame = pd.DataFrame(by_river).T
        ratios = compute_error_ratios(frame, released.loc[f"{days}_days"])
        rows.append(
            {"Days of record": days}
            | frame.median().rename(METRIC_HEADINGS).to_dict()
            | {"Ratio to 0.1.0": " / ".join(f"{ratio:.3f}" for ratio in ratios)}
        )
    print_table("Short records: medians; ratios are of squared error / pinball / Brier", rows)


def run_hourly_benchmark(bench: Bench) -> None:
    """Prints the coverage at leads of 1 to 24 hours, after short records of the hourly Severn."""
    frame = pd.read_csv(bench.get_data_path("other/gb_severn_plynlimon.csv.gz"), index_col=0)
    bench.load_table(
        "hourly", frame[["rain_mm", "flow_m3s"]].reset_index(names="at"), at="timestamp"
    )
    rows = []
    for days, known_ahead in product(HOURLY_RECORD_DAYS, (["rain_mm"], [])):
        periods = []
        for start in HOURLY_START_DAYS:
            bench.train_model(
                "hourly",
                f"SELECT * FROM hourly WHERE at >= '{start - pd.Timedelta(days=days)}'",
                target="flow_m3s",
                horizon=24,
                known_ahead=known_ahead,
                until=str(start),
            )
            end = start + pd.Timedelta(days=HOURLY_TEST_DAYS)
            periods.append(bench.fetch_frame(HOURLY_SCORE_QUERY, str(start), str(end)))
            bench.execute_sql("SELECT flood_drop('hourly')")
        scores = pd.concat(periods).astype(float)
        rows.append(
            {
                "Days of record": days,
                "Weather": "known" if known_ahead else "past",
                "Coverage": scores.coverage.mean(),
                "Lowest": scores.coverage.min(),
                "Median error over persistence": (
                    scores.squared_error / scores.persistence_error
                ).median(),
            }
        )
    print_table("Short hourly records", rows)

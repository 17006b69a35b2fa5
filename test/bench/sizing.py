"""Storage and time per simulated gauge with 30 years of hourly rows, used by docs/scaling.md."""

import json

from harness import Bench, measure_seconds, print_table
from timing import create_simulated_table, measure_query_ms

GAUGE_COUNT, HISTORY_HOURS, HORIZON, ISSUE_COUNT = 8, 30 * 8766, 24, 40


def get_archive_bytes(bench: Bench) -> int:
    """Returns the total size of the tables in schema flood, including indexes and TOAST."""
    return bench.fetch_value(
        "SELECT sum(pg_total_relation_size(oid))::int8 FROM pg_class"
        " WHERE relnamespace = 'flood'::regnamespace AND relkind = 'r'"
    )


def measure_hourly_issues(bench: Bench) -> tuple[float, float]:
    """Appends one hour of rows and calls flood_issue, ISSUE_COUNT times.

    Returns the minimum seconds per call, and the mean bytes that a call adds to the archive.
    """
    durations, initial_bytes = [], get_archive_bytes(bench)
    for _ in range(ISSUE_COUNT):
        bench.execute_sql(
            "INSERT INTO network SELECT gauge, at + '1 hour', rain, temp, flow FROM network"
            " WHERE at = (SELECT max(at) FROM network WHERE gauge = 1)"
        )
        durations.append(
            measure_seconds(bench.execute_sql, "SELECT flood_issue('network')", repeats=1)
        )
    return min(durations), (get_archive_bytes(bench) - initial_bytes) / ISSUE_COUNT


def run_benchmark(bench: Bench) -> None:
    create_simulated_table(bench, "network", GAUGE_COUNT, HISTORY_HOURS, "1 hour")
    single_gauge_sql = (
        "CREATE TABLE gauge_model AS SELECT flood_weights(g, 'flow', %s) AS weights"
        " FROM (SELECT at, rain, temp, flow FROM network WHERE gauge = 1) g"
    )
    with bench.limit_cores(1):
        training_seconds = measure_seconds(
            bench.execute_sql, single_gauge_sql, json.dumps({"horizon": HORIZON}), repeats=1
        )
    bench.train_model(
        "network", "TABLE network", target="flow", horizon=HORIZON, series_column="gauge"
    )
    forecast_ms = measure_query_ms(bench, "SELECT * FROM flood_predict('network')")
    issue_seconds, issue_bytes = measure_hourly_issues(bench)
    costs = {
        "Table and index (MB)": bench.fetch_value("SELECT pg_total_relation_size('network')")
        / GAUGE_COUNT
        / 1e6,
        "flood_weights on one core (s)": training_seconds,
        "Weights (kB)": bench.fetch_value("SELECT length(weights) FROM gauge_model") / 1e3,
        "Latest forecast (ms)": forecast_ms / GAUGE_COUNT,
        "flood_issue (ms)": 1000 * issue_seconds / GAUGE_COUNT,
        "Archive growth per flood_issue (kB)": issue_bytes / GAUGE_COUNT / 1e3,
    }
    print_table(f"Cost per gauge of {HISTORY_HOURS:,} hourly rows, horizon {HORIZON}", [costs])

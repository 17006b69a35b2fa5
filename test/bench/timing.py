"""The latency of training and prediction on simulated tables, against plain SQL baselines."""

import math
import re
import statistics
import time

from harness import Bench, Row, measure_seconds, print_table

HOURLY_ROW_COUNT, HISTORY_YEARS, GAUGE_COUNT = 200_000, 4, 300
MINIMAL_TRAINING_OPTIONS = {"members": 1, "epochs": 1}


def create_simulated_table(
    bench: Bench, table: str, gauge_count: int, step_count: int, step: str
) -> None:
    """Replaces table(gauge, at, rain, temp, flow) with step_count simulated rows per gauge.

    step is the sampling interval, as SQL interval text. Flow is an exponentially weighted sum of
    past rain, plus noise. Every series ends one step before 2024-01-01.
    """
    flow_sql = " + ".join(f"{0.6**k:.3f} * lag(rain, {k}, 0) OVER w" for k in range(1, 7))
    seconds_per_radian = 365.25 * 86400 / math.tau
    bench.execute_sql(f"DROP TABLE IF EXISTS {table}; SELECT setseed(0)")
    bench.execute_sql(
        f"""CREATE TABLE {table} AS
        SELECT gauge, at, rain, temp, (1 + gauge / 100.0) * (1 + random() / 10 + {flow_sql}) AS flow
        FROM (SELECT gauge, timestamp '2024-01-01' - n * interval '{step}' AS at,
                     greatest(0, -8 - 6 * ln(1 - random())) AS rain,
                     8 + 10 * sin(n * date_part('epoch', interval '{step}')
                                  / {seconds_per_radian}) AS temp
              FROM generate_series(1, {gauge_count}) AS gauge,
                   generate_series(1, {step_count}) AS n) AS weather
        WINDOW w AS (PARTITION BY gauge ORDER BY at)"""
    )
    bench.execute_sql(f"ALTER TABLE {table} ADD PRIMARY KEY (gauge, at)")
    bench.execute_sql(f"VACUUM ANALYZE {table}")


def measure_training_seconds(bench: Bench, table: str, options: Row | None = None) -> float:
    """Trains a model with the same name as the simulated table, and returns the wall-clock time."""
    start_time = time.perf_counter()
    bench.train_model(table, f"TABLE {table}", options, target="flow", series_column="gauge")
    return time.perf_counter() - start_time


def measure_query_ms(bench: Bench, sql: str) -> float:
    """Returns the median latency of sql over at least three runs and at least one second.

    EXPLAIN ANALYZE discards the result rows, which excludes their transfer to the client.
    """
    durations: list[float] = []
    while len(durations) < 3 or sum(durations) < 1:
        durations.append(
            measure_seconds(bench.execute_sql, f"EXPLAIN (ANALYZE, TIMING off) {sql}", repeats=1)
        )
    return 1000 * statistics.median(durations)


def build_comparison_row(
    workload: str, milliseconds: float, baseline: str = "", baseline_ms: float = float("nan")
) -> Row:
    return {
        "Workload": workload,
        "Time (ms)": milliseconds,
        "Baseline": baseline,
        "Baseline time (ms)": baseline_ms,
        "Time ratio": milliseconds / baseline_ms,
    }


def measure_latest_forecast(bench: Bench, table: str, gauge_count: int, label: str) -> Row:
    """Compares flood_predict on a daily table with a SELECT of the look-back rows it must read."""
    lookback = bench.fetch_value("SELECT flood_describe(flood_export(%s)) -> 'lookback'", table)
    lookback_sql = (
        f"SELECT * FROM {table} WHERE gauge = ANY ('{set(range(1, gauge_count + 1))}')"
        f" AND at >= timestamp '2024-01-01' - interval '{lookback} days'"
    )
    forecast_ms = measure_query_ms(bench, f"SELECT * FROM flood_predict('{table}')")
    return build_comparison_row(
        f"latest forecast, {label}",
        forecast_ms,
        "SELECT of look-back rows",
        measure_query_ms(bench, lookback_sql),
    )


def measure_first_call(bench: Bench, table: str) -> Row:
    """Times flood_predict in a new backend, whose model cache is empty."""
    with bench.open_connection() as connection:
        seconds = measure_seconds(
            connection.execute, f"SELECT * FROM flood_predict('{table}')", repeats=1
        )
    return build_comparison_row("latest forecast, 1 gauge, first call of a session", 1000 * seconds)


def measure_per_row_forecasts(bench: Bench, table: str, label: str) -> list[Row]:
    """Times the window functions and a hindcast, which forecast from every row of table."""

    def measure_window_ms(*calls: str) -> float:
        columns = ", ".join(f"{call} OVER w" for call in calls)
        return measure_query_ms(bench, f"SELECT {columns} FROM {table} g WINDOW w AS (ORDER BY at)")

    lag_ms = measure_window_ms(
        *(f"lag({c}, {k})" for c in ("rain", "temp", "flow") for k in range(1, 25))
    )
    one_call_ms = measure_window_ms(f"flood_predict('{table}', g, 1)")
    six_calls_ms = measure_window_ms(
        *(f"flood_predict('{table}', g, {k}, {q})" for k in (1, 7) for q in ("NULL", 0.05, 0.95))
    )
    probability_ms = measure_window_ms(f"flood_probability('{table}', g, 7, 30)")
    hindcast_ms = measure_query_ms(
        bench, f"SELECT * FROM flood_predict('{table}', since => '1900-01-01')"
    )
    return [
        build_comparison_row(
            f"window flood_predict, {label}", one_call_ms, "72 lag() columns", lag_ms
        ),
        build_comparison_row(
            f"window flood_probability, {label}", probability_ms, "72 lag() columns", lag_ms
        ),
        build_comparison_row(
            f"six leads and quantiles, {label}", six_calls_ms, "one window call", one_call_ms
        ),
        build_comparison_row(
            f"hindcast of 7 leads, {label}", hindcast_ms, "72 lag() columns", lag_ms
        ),
    ]


def run_latency_benchmark(bench: Bench) -> None:
    """Prints the latency of flood_train and of each form of flood_predict."""
    day_count = 365 * HISTORY_YEARS
    tables = {
        "one_gauge": (f"1 gauge of {HISTORY_YEARS} years", 1, day_count, "1 day"),
        "long_history": (f"1 gauge of {10 * HISTORY_YEARS} years", 1, 10 * day_count, "1 day"),
        "many_gauges": (
            f"{GAUGE_COUNT} gauges of {HISTORY_YEARS} years",
            GAUGE_COUNT,
            day_count,
            "1 day",
        ),
        "hourly": (f"{HOURLY_ROW_COUNT:,} hourly rows", 1, HOURLY_ROW_COUNT, "1 hour"),
    }
    training_rows, forecast_rows = [], []
    for table, (label, gauge_count, step_count, step) in tables.items():
        create_simulated_table(bench, table, gauge_count, step_count, step)
        training_rows.append(
            build_comparison_row(
                f"flood_train, {label}", 1000 * measure_training_seconds(bench, table)
            )
        )
        if step == "1 day":
            forecast_rows.append(measure_latest_forecast(bench, table, gauge_count, label))
    forecast_rows.append(measure_first_call(bench, "one_gauge"))
    for table in ("one_gauge", "hourly"):
        forecast_rows += measure_per_row_forecasts(bench, table, tables[table][0])
    print_table("Latency per call", training_rows + forecast_rows)


def measure_load_ms(bench: Bench, table: str) -> float:
    """Times flood_train with the smallest model, so that loading the rows dominates."""
    options = MINIMAL_TRAINING_OPTIONS | {"hidden": [], "lookback": 1}
    return 1000 * min(measure_training_seconds(bench, table, options) for _ in range(3))


def read_status_megabytes(bench: Bench, field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", bench.read_proc_file("status"))[0]) // 1024


def read_peak_megabytes(bench: Bench) -> int:
    """Returns the backend's peak resident set size, including the shared buffers it touched."""
    return read_status_megabytes(bench, "VmHWM")


def read_private_peak_megabytes(bench: Bench) -> int:
    """Returns read_peak_megabytes without the shared memory that the backend has touched."""
    return read_peak_megabytes(bench) - read_status_megabytes(bench, "RssShmem")


def run_scale_benchmark(bench: Bench) -> None:
    """Prints training time and memory at 1 and 10 million rows, and numeric against float8."""
    rows = []
    for gauge_count in (10, 100):
        create_simulated_table(bench, "large", gauge_count, 100_000, "1 hour")
        if gauge_count == 10:
            numeric_columns = ", ".join(
                f"round({c}::numeric, 3) AS {c}" for c in ("rain", "temp", "flow")
            )
            bench.execute_sql(
                f"CREATE TABLE large_numeric AS SELECT gauge, at, {numeric_columns} FROM large"
            )
            column_type_row = build_comparison_row(
                "minimal flood_train, 1,000,000 numeric rows",
                measure_load_ms(bench, "large_numeric"),
                "float8",
                measure_load_ms(bench, "large"),
            )
        bench.reopen_connection()
        seconds = measure_training_seconds(bench, "large")
        rows.append(
            {
                "Rows": f"{gauge_count * 100_000:,}",
                "Time (s)": seconds,
                "Peak memory (MB)": read_peak_megabytes(bench),
            }
        )
    print_table("Default training; memory is the backend's RSS, including shared buffers", rows)
    print_table("Column types", [column_type_row])

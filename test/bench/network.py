"""Operation at national scale on simulated gauges: many series, ensembles and time partitions."""

import os

from harness import Bench, Row, measure_seconds, print_table
from timing import (
    MINIMAL_TRAINING_OPTIONS,
    create_simulated_table,
    measure_query_ms,
    read_private_peak_megabytes,
)

GAUGE_COUNT = int(os.environ.get("FLOOD_NETWORK_GAUGES", "10000"))
HISTORY_HOURS, HORIZON, MEMORY_LIMIT = 16_500, 24, "256MB"
END = "timestamp '2024-01-01'"
ENSEMBLE_GAUGE_COUNT, MEMBER_COUNTS, RUN_COUNT, RUN_HOURS = 300, (17, 51), 2, 6
PARTITION_COUNT, PARTITIONED_GAUGE_COUNT = 1600, 10


def append_hours(bench: Bench, gauge_count: int, condition: str) -> None:
    """Copies the rows of table "template" that satisfy condition to each gauge, scaled."""
    bench.execute_sql(
        f"INSERT INTO network SELECT g, t.* FROM generate_series(1, {gauge_count}) g, LATERAL"
        " (SELECT at, rain, temp, flow * (1 + g / 1000.0::float8) FROM template"
        f" WHERE {condition} OFFSET 0) t"
    )


def create_network(bench: Bench, gauge_count: int, known_ahead: list[str]) -> None:
    """Creates the table and the model "network". The last hour is left in table "template".

    To save time, all gauges but the first are trained on four days only. That does not change the
    size of the model or its look-back.
    """
    create_simulated_table(bench, "template", 1, HISTORY_HOURS, "1 hour")
    bench.execute_sql(
        "DROP TABLE IF EXISTS network; CREATE UNLOGGED TABLE network (LIKE template);"
        " SET maintenance_work_mem = '1GB'; SET client_min_messages = error"
    )
    append_hours(bench, gauge_count, f"at < {END} - interval '1 hour'")
    bench.execute_sql("ALTER TABLE network ADD PRIMARY KEY (gauge, at)")
    bench.execute_sql("VACUUM ANALYZE network")
    bench.train_model(
        "network",
        f"SELECT * FROM network WHERE gauge = 1 UNION ALL SELECT n.* FROM generate_series(2,"
        f" {gauge_count}) g, LATERAL (SELECT * FROM network WHERE gauge = g"
        f" AND at >= {END} - interval '4 days' OFFSET 0) n",
        {"epochs": 1},
        target="flow",
        horizon=HORIZON,
        series_column="gauge",
        known_ahead=known_ahead,
    )
    bench.execute_sql("SELECT flood_alter('network', query => 'TABLE network')")


def measure_call(bench: Bench, sql: str, core_count: int = 1) -> Row:
    """Runs sql once in a new backend under MEMORY_LIMIT, and rolls it back."""
    bench.reopen_connection()
    bench.execute_sql(
        f"SET pg_flood.max_memory = '{MEMORY_LIMIT}'; SET max_parallel_workers_per_gather = 0;"
        f" SET max_parallel_maintenance_workers = {core_count - 1}; SET jit = off; BEGIN"
    )
    seconds = measure_seconds(bench.execute_sql, f"EXPLAIN (ANALYZE, TIMING off) {sql}", repeats=1)
    bench.execute_sql("ROLLBACK")
    return {"Seconds": seconds, "Peak MB": read_private_peak_megabytes(bench)}


def build_lookback_sql(bench: Bench, table: str) -> str:
    lookback = bench.fetch_value("SELECT flood_describe(flood_export(%s)) -> 'lookback'", table)
    step = bench.fetch_value("SELECT time_step::text FROM flood.models WHERE model = %s", table)
    start = bench.fetch_value(f"SELECT ({END} - {lookback} * interval '{step}')::text")
    return f"SELECT * FROM {table} WHERE at >= '{start}'"


def run_issue_benchmark(bench: Bench) -> None:
    create_network(bench, GAUGE_COUNT, [])
    issue_sql = "SELECT flood_issue('network')"
    bench.execute_sql(f"SET pg_flood.max_memory = '{MEMORY_LIMIT}'")
    first_seconds = measure_seconds(bench.execute_sql, issue_sql, repeats=1)
    append_hours(bench, GAUGE_COUNT, f"at = {END} - interval '1 hour'")
    costs = {
        "Selecting the look-back rows": measure_call(bench, build_lookback_sql(bench, "network")),
        "flood_issue, one core": measure_call(bench, issue_sql),
        "flood_issue, two cores": measure_call(bench, issue_sql, core_count=2),
        "The first flood_issue, default cores": {"Seconds": first_seconds},
    }
    print_table(
        f"{GAUGE_COUNT:,} hourly gauges under {MEMORY_LIMIT}; memory is the leader's",
        [{"Call": name} | cost for name, cost in costs.items()],
    )


def run_ensemble_benchmark(bench: Bench) -> None:
    create_network(bench, ENSEMBLE_GAUGE_COUNT, ["rain"])
    since = f"since => {END} - interval '{RUN_HOURS} hours'"
    queries = {
        "flood_issue": "SELECT flood_issue('network')",
        "Hindcast": f"SELECT * FROM flood_predict('network', {since})",
        "flood_score": f"SELECT * FROM flood_score('network', {since})",
        "flood_report": "SELECT flood_report('network')",
    }
    rows = []
    for member_count in MEMBER_COUNTS:
        bench.execute_sql(
            f"""DROP TABLE IF EXISTS weather; CREATE UNLOGGED TABLE weather AS
            SELECT gauge, issued_at, member, issued_at + lead * interval '1 hour' AS at,
                   greatest(0, -8 - 6 * ln(1 - random())) AS rain
            FROM generate_series(1, {ENSEMBLE_GAUGE_COUNT}) AS gauge,
                 generate_series({END} - {RUN_COUNT} * interval '{RUN_HOURS} hours',
                                 {END} - interval '1 hour', '{RUN_HOURS} hours') AS issued_at,
                 generate_series(1, {member_count}) AS member,
                 generate_series(1, {HORIZON + RUN_HOURS}) AS lead;
            CREATE INDEX ON weather (gauge, issued_at); ANALYZE weather;
            SELECT flood_alter('network', weather => 'TABLE weather')"""
        )
        rows += [
            {"Call": name, "Members": member_count} | measure_call(bench, sql)
            for name, sql in queries.items()
        ]
    print_table(f"{ENSEMBLE_GAUGE_COUNT} hourly gauges under {MEMORY_LIMIT}, on one core", rows)


def run_partition_benchmark(bench: Bench) -> None:
    """Times the latest forecast from weekly partitions of daily rows, and daily ones of hourly."""
    rows = []
    for step, steps_per_partition in (("1 day", 7), ("1 hour", 24)):
        step_count = PARTITION_COUNT * steps_per_partition
        create_simulated_table(bench, "template", PARTITIONED_GAUGE_COUNT, step_count, step)
        bench.execute_sql(
            "DROP TABLE IF EXISTS partitioned;"
            " CREATE TABLE partitioned (LIKE template INCLUDING ALL) PARTITION BY RANGE (at)"
        )
        for index in range(PARTITION_COUNT):
            width = f"{steps_per_partition} * interval '{step}'"
            bench.execute_sql(
                f"CREATE TABLE partition_{index} PARTITION OF partitioned FOR VALUES"
                f" FROM ({END} - {index + 1} * {width}) TO ({END} - {index} * {width})"
            )
        bench.execute_sql("INSERT INTO partitioned TABLE template; ANALYZE partitioned")
        bench.train_model(
            "partitioned",
            "TABLE partitioned",
            MINIMAL_TRAINING_OPTIONS,
            target="flow",
            series_column="gauge",
        )
        lookback_sql = build_lookback_sql(bench, "partitioned")
        for label, argument, condition in (("all", "NULL", "true"), ("one", "'1'", "gauge = 1")):
            forecast_ms = measure_query_ms(
                bench, f"SELECT * FROM flood_predict('partitioned', {argument})"
            )
            select_ms = measure_query_ms(bench, f"{lookback_sql} AND {condition}")
            rows.append(
                {"Step": step, "Series": label, "Forecast (ms)": forecast_ms}
                | {"Select (ms)": select_ms, "Ratio": forecast_ms / select_ms}
            )
    print_table(f"{PARTITIONED_GAUGE_COUNT} gauges in {PARTITION_COUNT:,} partitions", rows)

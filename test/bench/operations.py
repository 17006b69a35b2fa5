"""Long-term operation: dashboard query cost as the archive grows, and monthly retraining."""

import os

import numpy as np
import pandas as pd

from harness import Bench, Row, measure_seconds, print_table
from protocol import HORIZON, River
from rivers import load_river, read_rivers
from timing import (
    GAUGE_COUNT,
    MINIMAL_TRAINING_OPTIONS,
    create_simulated_table,
    measure_query_ms,
    measure_training_seconds,
)

ARCHIVE_ROW_COUNTS = (100_000, 10_000_000)
DASHBOARD_QUERIES = {
    "flood.latest": "SELECT * FROM flood.latest WHERE model = 'gauges'",
    "flood.risk": "SELECT * FROM flood.risk WHERE model = 'gauges'",
    "30 days of one gauge": "SELECT * FROM flood.forecasts"
    " WHERE model = 'gauges' AND series = '150' AND valid_at >= '2023-12-02'",
}
RETRAINING_RIVER_COUNT, FLOW_SHIFT_FACTOR = 4, 1.5
RETRAINING_YEARS = int(os.environ.get("FLOOD_RETRAINING_YEARS", "8"))


def backfill_archive(bench: Bench, min_age_days: int, max_age_days: int) -> None:
    """Copies the template rows into the archive once per day of age in the inclusive range.

    Calling flood_issue for each of those days would take much longer.
    """
    ages = (
        f"generate_series({max_age_days}, {min_age_days}, -1) AS days,"
        " make_interval(days => days) AS age"
    )
    bench.execute_sql(
        f"""INSERT INTO flood.issued_forecast
        SELECT model, series, issued - age, lead, revision, valid - age, valid_local - age,
               forecast, lower_bound, upper_bound, threshold, exceedance_probability,
               flood_probability, last_observed - age, last_value, NULL, archived_at, version,
               quantity, on_wall, status
        FROM {ages}, template_forecast;
        INSERT INTO flood.issued_risk
        SELECT model, series, issued - age, revision, level, threshold, alert_probability,
               probability, NULL, peak, peak_at - age, on_wall
        FROM {ages}, template_risk;
        INSERT INTO flood.observation
        SELECT model, series, issued - age, quantity, last_value
        FROM {ages}, template_forecast WHERE lead = 1 ON CONFLICT DO NOTHING"""
    )
    bench.execute_sql("VACUUM ANALYZE")


def measure_dashboard_query(bench: Bench, sql: str) -> tuple[float, int]:
    """Returns the milliseconds and shared buffer accesses of sql, run as an unprivileged role."""
    bench.execute_sql("SET ROLE dashboard")
    milliseconds = measure_query_ms(bench, sql)
    plan = bench.fetch_value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT json) {sql}")[0]["Plan"]
    bench.execute_sql("RESET ROLE")
    return milliseconds, plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def run_archive_benchmark(bench: Bench) -> None:
    """Prints the cost of DASHBOARD_QUERIES at each of ARCHIVE_ROW_COUNTS, on simulated gauges."""
    create_simulated_table(bench, "gauges", GAUGE_COUNT, 120, "1 day")
    measure_training_seconds(bench, "gauges", MINIMAL_TRAINING_OPTIONS)
    bench.execute_sql("CREATE ROLE dashboard; SELECT flood_grant('gauges', 'dashboard')")
    bench.execute_sql("SELECT flood_set_threshold('gauges', 'flood', 30), flood_issue('gauges')")
    bench.execute_sql("CREATE TEMP TABLE template_forecast AS TABLE flood.issued_forecast")
    bench.execute_sql("CREATE TEMP TABLE template_risk AS TABLE flood.issued_risk")

    costs, day_count = [], 0
    for row_count in ARCHIVE_ROW_COUNTS:
        previous_day_count, day_count = day_count, row_count // (GAUGE_COUNT * HORIZON)
        backfill_archive(bench, previous_day_count + 1, day_count)
        costs.append([measure_dashboard_query(bench, sql) for sql in DASHBOARD_QUERIES.values()])
    print_table(
        f"{GAUGE_COUNT} gauges: archives of {ARCHIVE_ROW_COUNTS[0]:,} rows (small)"
        f" and {ARCHIVE_ROW_COUNTS[1]:,} rows (large)",
        [
            {
                "Query": name,
                "Time, small (ms)": small[0],
                "Time, large (ms)": large[0],
                "Time ratio": large[0] / small[0],
            }
            | {"Buffers, small": small[1], "Buffers, large": large[1]}
            for name, small, large in zip(DASHBOARD_QUERIES, *costs, strict=True)
        ],
    )

    bench.execute_sql(
        "INSERT INTO gauges SELECT gauge, at + '1 day', rain, temp, flow FROM gauges"
        " WHERE at = '2023-12-31'"
    )
    seconds = measure_seconds(bench.execute_sql, "SELECT flood_issue('gauges')", repeats=1)
    print(f"\nflood_issue on the large archive took {1000 * seconds:.0f} ms.")


def sum_squared_errors(
    bench: Bench, model: str, first_day: pd.Timestamp, last_day: pd.Timestamp
) -> float:
    """Sums over all leads of the forecasts issued from first_day to last_day, inclusive."""
    call = bench.format_call(
        "flood_predict", model, since=first_day, as_of=last_day, query="TABLE river"
    )
    return bench.fetch_value(
        f"SELECT coalesce(sum((forecast - flow_m3s) ^ 2), 0) FROM {call}"
        " JOIN river ON day = valid_local::date"
    )


def evaluate_retraining(bench: Bench, river: River, is_shifted: bool) -> Row:
    """Runs a monthly walk-forward evaluation of three models, with known weather.

    "frozen" is never updated, "retrained" is updated by flood_retrain, and "from_scratch" is
    replaced by flood_train. Each month is forecast by models trained only on earlier months.
    is_shifted multiplies the second half's flow by FLOW_SHIFT_FACTOR, as a distribution shift.
    """
    months = pd.date_range(river.format_date(river.split_index), river.frame.day.max(), freq="MS")
    months = months[: 12 * RETRAINING_YEARS]
    if is_shifted:
        river.frame.loc[river.frame.day >= months[len(months) // 2], "flow_m3s"] *= (
            FLOW_SHIFT_FACTOR
        )
    load_river(bench, river)
    bench.execute_sql(
        "DROP TABLE IF EXISTS observed; CREATE TABLE observed (LIKE river INCLUDING ALL)"
    )

    def train_from_scratch() -> None:
        bench.train_model(
            "from_scratch", "TABLE observed", target="flow_m3s", known_ahead=river.weather_columns
        )

    errors = dict.fromkeys(("frozen", "retrained", "from_scratch"), 0.0)
    from_scratch_seconds, retrain_seconds = [], []
    for month in months:
        bench.execute_sql(
            "INSERT INTO observed SELECT * FROM river WHERE day < %s ON CONFLICT DO NOTHING", month
        )
        from_scratch_seconds.append(measure_seconds(train_from_scratch, repeats=1))
        if month == months[0]:
            for model in ("frozen", "retrained"):
                bench.execute_sql(
                    "SELECT flood_import(%s, flood_export('from_scratch'), 'TABLE observed')", model
                )
        else:
            retrain_sql = "SELECT flood_retrain('retrained')"
            retrain_seconds.append(measure_seconds(bench.execute_sql, retrain_sql, repeats=1))
        for model in errors:
            errors[model] += sum_squared_errors(bench, model, month, month + pd.offsets.MonthEnd())

    rejected_count = bench.fetch_value(
        "SELECT count(*) FROM flood.retrainings WHERE outcome = 'rejected'"
    )
    for model in errors:
        bench.execute_sql("SELECT flood_drop(%s)", model)
    return {
        "River": river.name + (f", flow x {FLOW_SHIFT_FACTOR} halfway" if is_shifted else ""),
        "Error ratio to frozen": errors["retrained"] / errors["frozen"],
        "Error ratio to from-scratch": errors["retrained"] / errors["from_scratch"],
        "Time ratio to from-scratch": float(
            np.mean(retrain_seconds) / np.mean(from_scratch_seconds)
        ),
        "Rejected": rejected_count,
    }


def run_retraining_benchmark(bench: Bench) -> None:
    """Evaluates retraining on a sample of rivers, or on all that --only selects."""
    rivers = read_rivers(bench)
    if not bench.name_pattern:
        rivers = rivers[:: -(-len(rivers) // RETRAINING_RIVER_COUNT)]
    rows = [evaluate_retraining(bench, river, is_shifted=river is rivers[0]) for river in rivers]
    means = pd.DataFrame(rows).filter(like=" ratio to ").apply(np.log).mean().apply(np.exp)
    print_table(
        f"Monthly flood_retrain for {RETRAINING_YEARS} years: ratios of squared error and of time",
        [*rows, {"River": "geometric mean"} | means.to_dict()],
    )

"""The time and peak memory of each SQL function on simulated tables of 1x and 10x size."""

from collections.abc import Callable
from typing import Any, NamedTuple

from harness import Bench, measure_seconds, print_table
from timing import (
    MINIMAL_TRAINING_OPTIONS,
    create_simulated_table,
    measure_query_ms,
    measure_training_seconds,
    read_peak_megabytes,
)

SERIES_COUNT, SERIES_DAYS, HISTORY_DAYS, NEW_DAYS = 300, 100, 4400, 60

SINCE = "since => '1800-01-01'"
SERIES_QUERIES = {
    "latest forecasts": "SELECT * FROM flood_predict('sample')",
    "flood_predict_quantiles": "SELECT * FROM flood_predict_quantiles('sample')",
    "flood_sample_paths": "SELECT * FROM flood_sample_paths('sample', 10)",
    "flood_predict_summary": "SELECT * FROM flood_predict_summary('sample')",
    "flood_detect_anomalies": "SELECT * FROM flood_detect_anomalies('sample')",
    "flood_compare_baselines": "SELECT * FROM flood_compare_baselines('sample')",
    "flood_plot of one series": "SELECT flood_plot('sample', 'forecast', '1')",
}
HISTORY_QUERIES = {
    "flood_score": f"SELECT * FROM flood_score('sample', {SINCE})",
    "flood_nse and flood_kge": "SELECT flood_nse(flow, rain), flood_kge(flow, rain) FROM sample",
    "flood_backtest": "SELECT * FROM flood_backtest('sample')",
    "flood_return_levels": "SELECT * FROM flood_return_levels('sample')",
    "flood_plot, fit": f"SELECT flood_plot('sample', 'fit', '1', {SINCE})",
    "flood_plot, forecast": "SELECT flood_plot('sample', 'forecast', '1')",
    "flood_report": "SELECT flood_report('sample')",
    "flood_explain": "SELECT * FROM flood_explain('sample')",
    "flood_analogs": "SELECT * FROM flood_analogs('sample')",
    "flood_predict_quantiles": f"SELECT * FROM flood_predict_quantiles('sample', {SINCE})",
    "flood_sample_paths": f"SELECT * FROM flood_sample_paths('sample', 3, {SINCE})",
    "flood_predict_summary": f"SELECT * FROM flood_predict_summary('sample', {SINCE})",
    "flood_detect_anomalies": f"SELECT * FROM flood_detect_anomalies('sample', {SINCE})",
    "flood_compare_baselines": f"SELECT * FROM flood_compare_baselines('sample', {SINCE})",
    "flood_verify_events": f"SELECT * FROM flood_verify_events('sample', {SINCE})",
    "flood_low_return_levels": "SELECT * FROM flood_low_return_levels('sample')",
    "flood_forecast": "SELECT * FROM flood_forecast('SELECT at, flow FROM sample', 'flow')",
    "flood_apply, each row": "SELECT flood_apply((TABLE mlp), ARRAY[rain, temp]) FROM sample",
}


class Cost(NamedTuple):
    milliseconds: float
    peak_megabytes: int


def measure_cost(bench: Bench, measure_ms: Callable[..., float], *arguments: Any) -> Cost:
    """Calls measure_ms(bench, *arguments) in a new backend, to isolate its peak memory."""
    bench.reopen_connection()
    return Cost(measure_ms(bench, *arguments), read_peak_megabytes(bench))


def measure_minimal_training_ms(bench: Bench) -> float:
    return 1000 * measure_training_seconds(bench, "sample", MINIMAL_TRAINING_OPTIONS)


def measure_retraining_ms(bench: Bench) -> float:
    return 1000 * measure_seconds(bench.execute_sql, "SELECT flood_retrain('sample')", repeats=1)


def measure_series_costs(bench: Bench, gauge_count: int) -> dict[str, Cost]:
    """Returns the cost of each workload on gauge_count series of SERIES_DAYS rows."""
    create_simulated_table(bench, "sample", gauge_count, SERIES_DAYS, "1 day")
    return {"flood_train, one epoch": measure_cost(bench, measure_minimal_training_ms)} | {
        name: measure_cost(bench, measure_query_ms, sql) for name, sql in SERIES_QUERIES.items()
    }


def measure_history_costs(bench: Bench, day_count: int) -> dict[str, Cost]:
    """Returns the cost of each workload on one series of day_count rows.

    The last NEW_DAYS rows are held out until the end, so that flood_retrain has new data.
    """
    create_simulated_table(bench, "sample", 1, day_count, "1 day")
    bench.execute_sql("DROP TABLE IF EXISTS new_rows, mlp; CREATE TABLE new_rows (LIKE sample)")
    bench.execute_sql(
        "WITH moved AS (DELETE FROM sample WHERE at >= date '2024-01-01' - %s RETURNING *)"
        " INSERT INTO new_rows TABLE moved",
        NEW_DAYS,
    )
    call = bench.format_call(
        "flood_fit", "mlp", "SELECT ARRAY[rain, temp], ARRAY[flow] FROM sample"
    )
    bench.execute_sql(f"CREATE TABLE mlp AS SELECT {call}")
    measure_training_seconds(bench, "sample")
    bench.execute_sql("SELECT flood_set_threshold('sample', 'flood', 30)")
    costs = {
        name: measure_cost(bench, measure_query_ms, sql) for name, sql in HISTORY_QUERIES.items()
    }
    bench.execute_sql("INSERT INTO sample TABLE new_rows")
    return costs | {
        f"flood_retrain, {NEW_DAYS} new days": measure_cost(bench, measure_retraining_ms)
    }


def run_benchmark(bench: Bench) -> None:
    for measure_costs, size, unit in (
        (measure_series_costs, SERIES_COUNT, f"series of {SERIES_DAYS} days"),
        (measure_history_costs, HISTORY_DAYS, "days of one gauge"),
    ):
        small, large = measure_costs(bench, size), measure_costs(bench, 10 * size)
        print_table(
            f"{size:,} {unit} (1x), and ten times as many (10x)",
            [
                {
                    "Workload": name,
                    "Time at 1x (ms)": small_cost.milliseconds,
                    "Time at 10x (ms)": large[name].milliseconds,
                    "Time ratio": large[name].milliseconds / small_cost.milliseconds,
                    "Peak memory at 1x (MB)": small_cost.peak_megabytes,
                    "Peak memory at 10x (MB)": large[name].peak_megabytes,
                }
                for name, small_cost in small.items()
            ],
        )

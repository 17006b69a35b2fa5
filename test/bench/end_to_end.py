"""End-to-end benchmarks on simulated tables: against PyTorch, against peak FLOP/s, and pgbench."""

import io
import os
import re
import subprocess
from collections.abc import Callable

import pandas as pd
import torch

import torch_baseline
from harness import Bench, Row, measure_seconds, print_table
from throughput import count_flops_per_row, measure_peak_gflops
from timing import create_simulated_table, measure_training_seconds

# Gauge count, and days per gauge.
TORCH_SIZES = ((1, 4400), (8, 1500))
LOOP_SIZES = ((1, 4400), (30, 1500), (150, 1500))  # the last exceeds the example buffer
LOOP_EXAMPLE_COUNT = 2_000_000
# With fewer epochs, the calibration of the rainfall-runoff model also gets a smaller budget.
FULL_BUDGET_EPOCHS = 20
PGBENCH_SECONDS = 5
HINDCAST_SQL = (
    "EXPLAIN (ANALYZE, TIMING off) SELECT * FROM flood_predict('sample', since => '1800-01-01')"
)


def describe_model(bench: Bench) -> Row:
    return bench.fetch_value("SELECT flood_describe(flood_export('sample'))")


def fetch_sample_table(bench: Bench) -> pd.DataFrame:
    """Returns table "sample", sorted by gauge and time. COPY is the fastest transfer to pandas."""
    sql = "COPY (TABLE sample ORDER BY gauge, at) TO STDOUT (FORMAT csv, HEADER)"
    with bench.connection.cursor().copy(sql) as copy:
        return pd.read_csv(io.BytesIO(b"".join(copy)), parse_dates=["at"])


def measure_torch_ms(function: Callable[[], object], repeats: int) -> float:
    """Returns the minimum time of function, over repeats calls each with one and two threads."""
    durations = []
    for thread_count in (1, 2):
        torch.set_num_threads(thread_count)
        durations.append(measure_seconds(function, repeats=repeats))
    return 1000 * min(durations)


def measure_torch_baseline(bench: Bench, with_runoff_model: bool) -> tuple[float, float]:
    """Returns PyTorch's milliseconds from table to stored model, and from table to hindcast.

    The hidden layers, member count and example count are those of model "sample".
    """
    model = describe_model(bench)
    epochs = bench.fetch_value(
        "SELECT count(*) FROM flood.training_log JOIN flood.models USING (model, version)"
        " WHERE model = 'sample'"
    )
    networks = []

    def fetch_examples() -> torch_baseline.Examples:
        return torch_baseline.build_examples(fetch_sample_table(bench), with_runoff_model)

    def train_and_store() -> None:
        sample_count, buffer = model["examples"] * epochs, io.BytesIO()
        networks.append(
            torch_baseline.train_ensemble(
                fetch_examples(), model["members"], model["hidden"], sample_count
            )
        )
        torch.save(networks[-1].state_dict(), buffer)
        bench.execute_sql("INSERT INTO torch_model VALUES (%s)", buffer.getvalue())

    training_ms = measure_torch_ms(train_and_store, 2)
    return training_ms, measure_torch_ms(
        lambda: torch_baseline.run_hindcast(networks[-1], fetch_examples()), 5
    )


def compare_with_torch(bench: Bench, gauge_count: int, day_count: int) -> list[Row]:
    """Returns pg_flood's time and its speedup over PyTorch, for training and for a hindcast."""
    create_simulated_table(bench, "sample", gauge_count, day_count, "1 day")
    training_ms = 1000 * min(measure_training_seconds(bench, "sample") for _ in range(4))
    hindcast_ms = 1000 * measure_seconds(bench.execute_sql, HINDCAST_SQL, repeats=10)
    return [
        {
            "Workload": f"table to {output}, {gauge_count} x {day_count:,} days",
            "Time (ms)": pg_flood_ms,
            "Speedup over PyTorch": torch_ms / pg_flood_ms,
            "Speedup over PyTorch without runoff model": torch_network_only_ms / pg_flood_ms,
        }
        for output, pg_flood_ms, torch_ms, torch_network_only_ms in zip(
            ("stored model", "hindcast"),
            (training_ms, hindcast_ms),
            measure_torch_baseline(bench, True),
            measure_torch_baseline(bench, False),
            strict=True,
        )
    ]


def run_torch_benchmark(bench: Bench) -> None:
    bench.execute_sql("CREATE TABLE IF NOT EXISTS torch_model (weights bytea)")
    print_table(
        "Against PyTorch with the same rainfall-runoff model, hidden layers, members and example"
        " count, but without runoff calibration, the linear baseline and the validation model",
        [row for size in TORCH_SIZES for row in compare_with_torch(bench, *size)],
    )


def measure_loop_throughput(bench: Bench, gauge_count: int, day_count: int) -> Row:
    """Returns the rows per second and GFLOP/s of flood_train's training loop on one core.

    It subtracts the times of two runs that differ only in epochs. From FULL_BUDGET_EPOCHS on, all
    other stages take constant time, so they cancel.
    """
    create_simulated_table(bench, "sample", gauge_count, day_count, "1 day")
    extra_epochs = -(-LOOP_EXAMPLE_COUNT // (gauge_count * day_count))
    with bench.limit_cores(1):
        short_seconds, long_seconds = (
            measure_seconds(
                measure_training_seconds, bench, "sample", {"epochs": epochs, "validation": 0}
            )
            for epochs in (FULL_BUDGET_EPOCHS, FULL_BUDGET_EPOCHS + extra_epochs)
        )
    model = describe_model(bench)
    widths = (model["inputs"], *model["hidden"], model["outputs"])
    # The second term is the skip connection.
    flops_per_row = count_flops_per_row(widths) + count_flops_per_row((widths[0], widths[-1]))
    rows_per_second = (
        extra_epochs * model["examples"] * model["members"] / (long_seconds - short_seconds)
    )
    network = "-".join(map(str, widths))
    return {
        "Gauges": gauge_count,
        "Network": network,
        "Rows/s": rows_per_second,
        "GFLOP/s": rows_per_second * flops_per_row / 1e9,
    }


def run_training_loop_benchmark(bench: Bench) -> None:
    peak_gflops, rows = (
        measure_peak_gflops(),
        [measure_loop_throughput(bench, *size) for size in LOOP_SIZES],
    )
    print_table(
        f"Throughput of flood_train's training loop on one core (peak {peak_gflops:.0f} GFLOP/s);"
        " the time is that of the whole loop, but only matrix products count as FLOPs",
        [row | {"Fraction of peak": row["GFLOP/s"] / peak_gflops} for row in rows],
    )


def measure_tps(script: str, client_count: int) -> float:
    """Runs a pgbench script for PGBENCH_SECONDS, and returns its transactions per second."""
    command = f"pgbench -n -f - -T {PGBENCH_SECONDS} -c {client_count} -j {client_count}"
    output = subprocess.check_output(command.split(), input=script, text=True)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def run_pgbench_benchmark(bench: Bench) -> None:
    """Compares the throughput of single-gauge forecasts with a SELECT of their look-back rows."""
    gauge_count, day_count = LOOP_SIZES[-1]
    create_simulated_table(bench, "sample", gauge_count, day_count, "1 day")
    measure_training_seconds(bench, "sample")
    set_gauge = f"\\set gauge random(1, {gauge_count})\n"
    forecast_script = set_gauge + "SELECT * FROM flood_predict('sample', series => :gauge::text)"
    lookback_script = set_gauge + (
        "SELECT * FROM sample WHERE gauge = :gauge"
        f" AND at >= timestamp '2024-01-01' - interval '{describe_model(bench)['lookback']} days'"
    )
    print_table(
        f"Transactions per second under pgbench, each for one of {gauge_count} gauges",
        [
            {
                "Clients": client_count,
                "Latest forecast": measure_tps(forecast_script, client_count),
                "SELECT of look-back rows": measure_tps(lookback_script, client_count),
            }
            for client_count in (1, os.cpu_count() or 1)
        ],
    )

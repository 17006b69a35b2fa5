"""Training throughput of flood_fit, scikit-learn and PyTorch: same MLP, batch size, optimizer."""

import json
import subprocess
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from harness import Bench, Row, measure_seconds, print_table

# Layer widths from input to output, and batch size.
NETWORKS = [
    ((48, 32, 7), 32),
    ((64, 64, 64, 7), 128),
    ((128, 128, 128, 24), 256),
    ((512, 256, 256, 96), 256),
]
ROW_COUNT, BASELINE_EPOCHS, LEARNING_RATE = 8192, 8, 0.001
FLOP_BUDGET = 5e10  # per member; makes flood_fit run for one to two seconds


def measure_peak_gflops() -> float:
    """Compiles peak_flops.c, and returns one core's peak GFLOP/s as the maximum of three runs."""
    source = Path(__file__).with_name("peak_flops.c")
    with tempfile.TemporaryDirectory() as directory:
        executable = f"{directory}/peak_flops"
        flags = ["-O3", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["cc", *flags, "-o", executable, source], check=True)
        return max(float(subprocess.check_output(executable)) for _ in range(3))


def count_flops_per_row(widths: tuple[int, ...]) -> int:
    """Returns the floating-point operations of one row's forward and backward pass.

    Each layer takes three matrix products, except the first, which needs no input gradient.
    """
    return 6 * sum(a * b for a, b in pairwise(widths)) - 2 * widths[0] * widths[1]


def load_examples(bench: Bench, x: np.ndarray, y: np.ndarray) -> None:
    """Replaces table "examples" with the inputs x and outputs y, stored without TOAST."""
    bench.execute_sql("DROP TABLE IF EXISTS examples")
    bench.execute_sql("CREATE TABLE examples (input float8[], output float8[])")
    bench.execute_sql(
        "ALTER TABLE examples ALTER input SET STORAGE PLAIN, ALTER output SET STORAGE PLAIN"
    )
    with bench.connection.cursor().copy("COPY examples FROM STDIN") as copy:
        for row in zip(x.tolist(), y.tolist(), strict=True):
            copy.write_row(row)


def measure_pg_flood_throughput(
    bench: Bench, widths: tuple[int, ...], batch_size: int, member_count: int
) -> float:
    """Returns flood_fit's rows per second, summed over ensemble members.

    The time includes reading the table, whereas the baselines start from in-memory arrays.
    """
    epochs = max(BASELINE_EPOCHS, round(FLOP_BUDGET / count_flops_per_row(widths) / ROW_COUNT))
    options = {
        "hidden": widths[1:-1],
        "activation": "relu",
        "optimizer": "adamw",
        "learning_rate": LEARNING_RATE,
        "batch_size": batch_size,
        "epochs": epochs,
        "members": member_count,
        "validation": 0,
    }
    call = bench.format_call("flood_fit", "mlp", "TABLE examples", json.dumps(options))
    return (
        member_count
        * ROW_COUNT
        * epochs
        / measure_seconds(bench.execute_sql, f"SELECT length({call})")
    )


def fit_sklearn_mlp(x: np.ndarray, y: np.ndarray, widths: tuple[int, ...], batch_size: int) -> None:
    network = MLPRegressor(
        hidden_layer_sizes=widths[1:-1],
        batch_size=batch_size,
        learning_rate_init=LEARNING_RATE,
        max_iter=BASELINE_EPOCHS,
        n_iter_no_change=BASELINE_EPOCHS,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(x, y)


def fit_torch_mlp(x: np.ndarray, y: np.ndarray, widths: tuple[int, ...], batch_size: int) -> None:
    layers = [m for a, b in pairwise(widths) for m in (torch.nn.Linear(a, b), torch.nn.ReLU())]
    network = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    inputs, outputs = torch.from_numpy(x), torch.from_numpy(y)
    for _ in range(BASELINE_EPOCHS):
        order = torch.randperm(ROW_COUNT)
        for x_batch, y_batch in zip(
            inputs[order].split(batch_size), outputs[order].split(batch_size), strict=True
        ):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(network(x_batch), y_batch).backward()
            optimizer.step()


def measure_baseline_throughputs(
    x: np.ndarray, y: np.ndarray, widths: tuple[int, ...], batch_size: int, thread_count: int
) -> dict[str, float]:
    """Returns each baseline's rows per second for one network.

    A baseline would train ensemble members sequentially, so the member count does not matter.
    """
    torch.set_num_threads(thread_count)
    with threadpool_limits(thread_count):
        return {
            name: ROW_COUNT * BASELINE_EPOCHS / measure_seconds(fit_mlp, x, y, widths, batch_size)
            for name, fit_mlp in (("scikit-learn", fit_sklearn_mlp), ("PyTorch", fit_torch_mlp))
        }


def build_comparison_row(
    widths: tuple[int, ...], batch_size: int, throughput: float, baselines: dict[str, float]
) -> Row:
    row = {"Network": "-".join(map(str, widths)), "Batch size": batch_size, "pg_flood": throughput}
    return row | baselines | {"Ratio to fastest baseline": throughput / max(baselines.values())}


def run_benchmark(bench: Bench) -> None:
    peak_gflops, rng, one_core_rows, two_core_rows = (
        measure_peak_gflops(),
        np.random.default_rng(0),
        [],
        [],
    )
    for widths, batch_size in NETWORKS:
        x = rng.standard_normal((ROW_COUNT, widths[0]), "f4")
        y = np.tanh(x @ rng.standard_normal((widths[0], widths[-1]), "f4") / widths[0] ** 0.5)
        load_examples(bench, x, y)
        with bench.limit_cores(1):
            single_member, serial = (
                measure_pg_flood_throughput(bench, widths, batch_size, member_count)
                for member_count in (1, 2)
            )
        with bench.limit_cores(2):
            parallel = measure_pg_flood_throughput(bench, widths, batch_size, 2)
        one_thread, two_threads = (
            measure_baseline_throughputs(x, y, widths, batch_size, thread_count)
            for thread_count in (1, 2)
        )
        fastest = {name: max(one_thread[name], two_threads[name]) for name in one_thread}
        peak_fraction = single_member * count_flops_per_row(widths) / 1e9 / peak_gflops
        one_core_rows.append(
            build_comparison_row(widths, batch_size, single_member, one_thread)
            | {"Fraction of peak": peak_fraction}
        )
        two_core_rows.append(
            build_comparison_row(widths, batch_size, parallel, fastest)
            | {"Parallel speedup": parallel / serial}
        )
    print_table(
        f"Training rows per second on one core (peak {peak_gflops:.0f} GFLOP/s)", one_core_rows
    )
    print_table(
        "Training rows per second for two members on two cores;"
        " baselines use the faster of one and two threads",
        two_core_rows,
    )

"""PCA and the self-organizing map against scikit-learn and MiniSom, on simulated rows."""

import json
from typing import Any

import numpy as np
from minisom import MiniSom
from sklearn.decomposition import PCA

from harness import Bench, Row, measure_seconds, print_table

ROW_COUNT, INPUT_COUNT, COMPONENT_COUNT = 100_000, 64, 6
GRID_SIZE, EPOCHS, RADIUS, LEARNING_RATE = 10, 2, 5, 0.5


def create_mixture_table(bench: Bench) -> np.ndarray:
    """Stores and returns noisy linear mixtures of COMPONENT_COUNT Gaussian latent variables."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((ROW_COUNT, COMPONENT_COUNT)) @ rng.standard_normal(
        (COMPONENT_COUNT, INPUT_COUNT)
    )
    x += 0.3 * rng.standard_normal(x.shape)
    bench.execute_sql("DROP TABLE IF EXISTS mixtures; CREATE TABLE mixtures (input float8[])")
    with bench.connection.cursor().copy("COPY mixtures FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["float8[]"])
        for row in x.tolist():
            copy.write_row([row])
    bench.execute_sql("VACUUM ANALYZE mixtures")
    return x


def fetch_mixtures(bench: Bench) -> np.ndarray:
    """Returns table "mixtures" as a ROW_COUNT x INPUT_COUNT array.

    Binary COPY is the fastest transfer: its rows have a fixed size here, so they need no parsing.
    """
    with bench.connection.cursor().copy("COPY mixtures TO STDOUT (FORMAT binary)") as copy:
        buffer = b"".join(copy)
    row_dtype = np.dtype(
        [("header", "V26"), ("elements", [("size", "V4"), ("value", ">f8")], INPUT_COUNT)]
    )
    return np.frombuffer(buffer, row_dtype, ROW_COUNT, offset=19)["elements"]["value"].astype("f8")


def measure_flood_fit(bench: Bench, kind: str, options: Row) -> tuple[float, Any]:
    """Returns the seconds that flood_fit takes, and flood_describe of the fitted weights."""
    call = bench.format_call("flood_fit", kind, "TABLE mixtures", json.dumps(options))
    seconds = measure_seconds(bench.execute_sql, f"SELECT {call}")
    return seconds, bench.fetch_value(f"SELECT flood_describe({call})")


def build_comparison_row(
    learner: str, pg_flood_seconds: float, baseline: str, fetch_seconds: float, fit_seconds: float
) -> Row:
    return {
        "Learner": learner,
        "pg_flood (s)": pg_flood_seconds,
        "Baseline": baseline,
        "Baseline fetch (s)": fetch_seconds,
        "Baseline fit (s)": fit_seconds,
        "Speedup": (fetch_seconds + fit_seconds) / pg_flood_seconds,
    }


def compare_pca(bench: Bench, x: np.ndarray, fetch_seconds: float) -> Row:
    """Prints the numerical error relative to LAPACK, and returns the timing comparison."""
    seconds, description = measure_flood_fit(bench, "pca", {"components": COMPONENT_COUNT})
    eigenvalues, eigenvectors = np.linalg.eigh(np.cov(x.T))
    cosines = np.abs(
        np.array(description["eigenvectors"]) @ eigenvectors[:, ::-1][:, :COMPONENT_COUNT]
    )
    print(
        f"\nCompared with LAPACK, the maximum relative error of the eigenvalues is"
        f" {np.abs(description['eigenvalues'] / eigenvalues[::-1] - 1).max():.0e}, and the maximum"
        f" error of the eigenvectors is {np.abs(cosines - np.eye(COMPONENT_COUNT)).max():.0e}."
    )
    return build_comparison_row(
        "pca", seconds, "scikit-learn", fetch_seconds, measure_seconds(PCA(COMPONENT_COUNT).fit, x)
    )


def compare_som(bench: Bench, x: np.ndarray, fetch_seconds: float) -> Row:
    """Prints the quantization and topographic errors, and returns the timing comparison."""
    options = {
        "rows": GRID_SIZE,
        "columns": GRID_SIZE,
        "radius": RADIUS,
        "learning_rate": LEARNING_RATE,
    }
    seconds, description = measure_flood_fit(bench, "som", options | {"epochs": EPOCHS})
    baseline = MiniSom(
        GRID_SIZE,
        GRID_SIZE,
        INPUT_COUNT,
        RADIUS,
        LEARNING_RATE,
        decay_function="linear_decay_to_zero",
        sigma_decay_function="linear_decay_to_one",
        random_seed=0,
    )
    baseline.random_weights_init(x)
    fit_seconds = measure_seconds(baseline.train_random, x, EPOCHS * ROW_COUNT, repeats=1)
    print(
        f"\nQuantization and topographic errors: pg_flood {description['quantization_error']:.2f}"
        f" and {description['topographic_error']:.2f}; MiniSom {baseline.quantization_error(x):.2f}"
        f" and {baseline.topographic_error(x):.2f}."
    )
    return build_comparison_row(
        f"som, {GRID_SIZE} x {GRID_SIZE}, {EPOCHS} epochs",
        seconds,
        "MiniSom",
        fetch_seconds,
        fit_seconds,
    )


def run_benchmark(bench: Bench) -> None:
    x = create_mixture_table(bench)
    if not np.array_equal(np.sort(fetch_mixtures(bench), axis=0), np.sort(x, axis=0)):
        raise SystemExit('The rows fetched from table "mixtures" differ from the rows inserted.')
    fetch_seconds = measure_seconds(fetch_mixtures, bench)
    rows = [compare_pca(bench, x, fetch_seconds), compare_som(bench, x, fetch_seconds)]
    print_table(f"Time from table to fitted model, {ROW_COUNT:,} rows x {INPUT_COUNT} inputs", rows)

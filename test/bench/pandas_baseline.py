"""flood_score and flood_return_levels against pandas and SciPy, from table to result."""

import io
import math

import numpy as np
import pandas as pd
from scipy import special, stats

from harness import Bench, Row, measure_seconds, print_table
from timing import create_simulated_table, measure_training_seconds

CRPS_LEVELS = (np.arange(20) + 0.5) / 20
RETURN_PERIODS = np.array([2, 5, 10, 25, 50, 100])
RESAMPLE_COUNT, THRESHOLD = 400, 30
SIZES = ((1, 12), (1, 120), (30, 12))  # gauges and years


def copy_frame(bench: Bench, query: str) -> pd.DataFrame:
    """Fetches query with COPY, which is faster than a cursor."""
    with bench.connection.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)") as copy:
        return pd.read_csv(io.BytesIO(b"".join(copy)))


def store_hindcast(bench: Bench) -> None:
    """Stores what flood_score needs, so that the baseline does not have to forecast."""
    quantiles = ", ".join(
        f"max(value::real) FILTER (WHERE quantile = {level}) AS q{index}"
        for index, level in enumerate(CRPS_LEVELS)
    )
    bench.execute_sql(
        f"""DROP TABLE IF EXISTS hindcast; CREATE TABLE hindcast AS
        SELECT series, lead, flow::real, forecast::real, lower_bound::real, upper_bound::real,
               persistence::real, exceedance_probability::real, q.*
        FROM flood_predict('sample', since => '-infinity', threshold => {THRESHOLD}) f
        JOIN sample ON (gauge::text, at) = (series, valid_local)
        JOIN (SELECT gauge::text, at::timestamptz, flow FROM sample) p (key, time, persistence)
        ON (key, time) = (series, issued_at)
        JOIN (SELECT series AS name, issued_at AS issue, lead AS step, {quantiles}
              FROM flood_predict_quantiles('sample', %s, since => '-infinity') GROUP BY 1, 2, 3) q
        ON (name, issue, step) = (series, issued_at, lead);
        ALTER TABLE hindcast DROP name, DROP issue, DROP step""",
        CRPS_LEVELS.tolist(),
    )


def score_with_pandas(bench: Bench) -> pd.DataFrame:
    frame = copy_frame(bench, "TABLE hindcast")
    error = frame.forecast - frame.flow
    excess = frame.flow.to_numpy()[:, None] - frame.filter(regex=r"^q\d").to_numpy()
    event = frame.flow > THRESHOLD
    terms = pd.DataFrame(
        {
            "observed": frame.flow,
            "observed_square": frame.flow**2,
            "bias": error,
            "mae": error.abs(),
            "mse": error**2,
            "persistence_mse": (frame.persistence - frame.flow) ** 2,
            "crps": 2 * (excess * (CRPS_LEVELS - (excess < 0))).mean(axis=1),
            "coverage": frame.flow.between(frame.lower_bound, frame.upper_bound),
            "brier": (frame.exceedance_probability - event) ** 2,
            "base_rate": event,
        }
    )
    means = terms.groupby([frame.series, frame.lead]).mean()
    return means.assign(
        nse=1 - means.mse / (means.observed_square - means.observed**2),
        persistence_skill=1 - means.mse / means.persistence_mse,
        brier_skill=1 - means.brier / (means.base_rate * (1 - means.base_rate)),
    )


def fit_gev(maxima: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the shape, location and scale of each row by L-moments (Hosking 1985)."""
    ordered = np.sort(maxima, axis=-1)
    count = ordered.shape[-1]
    ranks = np.arange(count)
    b0, b1, b2 = (
        (ordered * special.comb(ranks, order) / math.comb(count - 1, order)).mean(-1, keepdims=True)
        for order in range(3)
    )
    c = (2 * b1 - b0) / (3 * b2 - b0) - math.log(2) / math.log(3)
    shape = 7.859 * c + 2.9554 * c**2
    scale = (2 * b1 - b0) * shape / (special.gamma(1 + shape) * (1 - 2**-shape))
    return shape, b0 - scale * (1 - special.gamma(1 + shape)) / shape, scale


def estimate_levels_with_scipy(bench: Bench) -> list[np.ndarray]:
    """Returns each gauge's return levels, with a parametric bootstrap interval."""
    frame = copy_frame(bench, "SELECT gauge, at, flow FROM sample")
    years = pd.to_datetime(frame["at"], format="ISO8601").dt.year
    results = []
    for _, maxima in frame.flow.groupby([frame.gauge, years]).max().groupby(level=0):
        parameters = fit_gev(maxima.to_numpy())
        samples = stats.genextreme.rvs(*parameters, size=(RESAMPLE_COUNT, len(maxima)))
        levels = stats.genextreme.isf(1 / RETURN_PERIODS, *parameters)
        resampled = stats.genextreme.isf(1 / RETURN_PERIODS, *fit_gev(samples))
        results.append(np.vstack([levels, np.quantile(resampled, [0.05, 0.95], axis=0)]))
    return results


def run_benchmark(bench: Bench) -> None:
    rows: list[Row] = []
    for gauge_count, year_count in SIZES:
        create_simulated_table(bench, "sample", gauge_count, 365 * year_count, "1 day")
        measure_training_seconds(bench, "sample", {"epochs": 2})
        store_hindcast(bench)
        for call, baseline in (
            (
                f"flood_score('sample', since => '-infinity', threshold => {THRESHOLD})",
                score_with_pandas,
            ),
            ("flood_return_levels('sample')", estimate_levels_with_scipy),
        ):
            seconds = measure_seconds(bench.fetch_frame, f"SELECT * FROM {call}")
            baseline_seconds = measure_seconds(baseline, bench)
            rows.append(
                {"Function": call.partition("(")[0], "Gauges": gauge_count, "Years": year_count}
                | {"Time (ms)": 1000 * seconds, "Baseline (ms)": 1000 * baseline_seconds}
                | {"Speedup": baseline_seconds / seconds}
            )
    print_table("From table to result; the baseline of flood_score reads a stored hindcast", rows)

"""Training on a simulated table that exceeds pg_flood.max_memory, compared with a high limit."""

import time

import numpy as np
from scipy.signal import lfilter

from harness import Bench, Row, print_table
from timing import read_peak_megabytes

GAUGE_COUNT, TRAIN_HOURS, TEST_HOURS, HORIZON = 200, 250_000, 17_532, 12
SCORED_GAUGE_COUNT = 20
COLUMN_DTYPES = {"gauge": ">i4", "at": ">i8", "rain": ">f8", "temp": ">f8", "flow": ">f8"}


def simulate_river(gauge: int) -> dict[str, np.ndarray]:
    """Returns simulated hourly columns, seeded by gauge.

    The runoff fraction increases with antecedent rainfall and decreases with temperature. "at" is
    in microseconds since 2000-01-01, which is PostgreSQL's epoch and the start of the test period.
    """
    rng = np.random.default_rng(gauge)
    hour = np.arange(-TRAIN_HOURS, TEST_HOURS)

    def route_reservoir(inflow: np.ndarray, time_constant_hours: float) -> np.ndarray:
        """Returns the outflow of a linear reservoir."""
        return np.asarray(
            lfilter([1 / time_constant_hours], [1, 1 / time_constant_hours - 1], inflow)
        )

    def generate_noise(correlation_hours: float) -> np.ndarray:
        """Returns AR(1) noise with a variance of about 1."""
        return route_reservoir(
            rng.normal(0, (2 * correlation_hours) ** 0.5, hour.size), correlation_hours
        )

    rain = np.maximum(0, generate_noise(8) - 1) * rng.exponential(2, hour.size)
    temp = 8 - 10 * np.cos(2 * np.pi * hour / 8766) + 3 * generate_noise(72)
    runoff = rain * np.tanh(4 * route_reservoir(rain, 300) * np.exp(-temp / 20))
    delay_hours = rng.uniform(3, 12)
    flow = (
        route_reservoir(route_reservoir(runoff, delay_hours), delay_hours)
        + route_reservoir(rain - runoff, 900) / 3
    )
    flow *= rng.uniform(10, 300) * np.exp(0.05 * generate_noise(24))
    return {"at": hour * 3_600_000_000, "rain": rain, "temp": temp, "flow": flow}


def encode_copy_rows(gauge: int) -> bytes:
    """Returns the gauge's rows in binary COPY format. Text would take longer than the training."""
    layout = [
        field for item in COLUMN_DTYPES.items() for field in ((f"{item[0]} size", ">i4"), item)
    ]
    rows = np.empty(TRAIN_HOURS + TEST_HOURS, [("field_count", ">i2"), *layout])
    rows["field_count"] = len(COLUMN_DTYPES)
    for name, values in {"gauge": gauge, **simulate_river(gauge)}.items():
        rows[f"{name} size"], rows[name] = rows.dtype[name].itemsize, values
    return rows.tobytes()


def train_and_score(bench: Bench, max_memory: str) -> Row:
    """Trains in a new backend under max_memory, and returns time, peak memory and test metrics."""
    bench.reopen_connection()
    bench.connection.add_notice_handler(
        lambda notice: print(notice.message_primary) if notice.message_hint else None
    )
    bench.execute_sql("SET pg_flood.max_memory = %s", max_memory)
    query = "SELECT * FROM history WHERE at < '2000-01-01'"
    start_time = time.perf_counter()
    bench.train_model(
        max_memory,
        query,
        target="flow",
        horizon=HORIZON,
        series_column="gauge",
        known_ahead="{rain}",
    )
    row = {
        "Memory limit": max_memory,
        "Time (s)": time.perf_counter() - start_time,
        "Peak memory (MB)": read_peak_megabytes(bench),
    }
    metrics = bench.fetch_frame(
        "SELECT * FROM flood_score(%s, 'TABLE recent', '2000-01-01') WHERE lead = %s",
        max_memory,
        HORIZON,
    )
    return row | {name: metrics[name].mean() for name in ("nse", "rmse", "crps", "coverage")}


def run_benchmark(bench: Bench) -> None:
    bench.execute_sql(
        "CREATE UNLOGGED TABLE history"
        " (gauge int, at timestamp, rain float8, temp float8, flow float8)"
    )
    with bench.connection.cursor().copy("COPY history FROM STDIN (FORMAT binary)") as copy:
        copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
        for gauge in range(GAUGE_COUNT):
            copy.write(encode_copy_rows(gauge))
        copy.write(b"\xff\xff")
    bench.execute_sql(
        f"CREATE TABLE recent AS SELECT * FROM history"
        f" WHERE gauge < {SCORED_GAUGE_COUNT} AND at > '1998-01-01'"
    )
    rows = [train_and_score(bench, max_memory) for max_memory in ("256MB", "8GB")]
    bench.execute_sql("DROP TABLE history, recent")
    print_table(
        f"{GAUGE_COUNT * TRAIN_HOURS:,} training rows; mean test metrics at lead {HORIZON}", rows
    )

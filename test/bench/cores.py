"""The parallel speedup of flood_train on two cores, on simulated gauges."""

from contextlib import nullcontext

from harness import Bench, Row, print_table
from timing import create_simulated_table, measure_training_seconds

TRAIN_DAYS = 12 * 365
# Label, gauge count and flood_train options.
CASES: list[tuple[str, int, Row]] = [
    ("1 gauge, two members", 1, {"members": 2}),
    ("1 gauge", 1, {}),
    ("20 gauges", 20, {}),
]


def measure_seconds_on_cores(bench: Bench, core_count: int | None, options: Row) -> float:
    """A core_count of None leaves the number of workers at its default."""
    with nullcontext() if core_count is None else bench.limit_cores(core_count):
        return measure_training_seconds(bench, "cores", options)


def run_benchmark(bench: Bench) -> None:
    rows = []
    for label, gauge_count, options in CASES:
        create_simulated_table(bench, "cores", gauge_count, TRAIN_DAYS, "1 day")
        # Interleave the two settings, so that transient system load affects both.
        samples = [
            [measure_seconds_on_cores(bench, core_count, options) for core_count in (1, 2, None)]
            for _ in range(3 if gauge_count == 1 else 1)
        ]
        serial, parallel, default = (min(durations) for durations in zip(*samples, strict=True))
        rows.append(
            {
                "Workload": label,
                "One core (s)": serial,
                "Two cores (s)": parallel,
                "Default (s)": default,
                "Speedup": serial / parallel,
            }
        )
    print_table("Training time on 12 years of daily rows, from table to stored model", rows)

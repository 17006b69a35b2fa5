"""Benchmarks pg_flood through SQL and compares it with baseline tools. Run it with make bench."""

import argparse
import json
import os
import platform
from pathlib import Path

import accuracy
import camels
import classic
import cores
import end_to_end
import faults
import general_series
import growing_record
import growth
import learners
import memory_limit
import network
import operations
import other_series
import pandas_baseline
import sample_paths
import short_records
import sizing
import tails
import throughput
import timing
import uncertainty
import weather_archive
from harness import Bench

PARTS = {
    "throughput": throughput.run_benchmark,
    "cores": cores.run_benchmark,
    "rivers": accuracy.run_per_river_benchmark,
    "pooled": accuracy.run_pooled_benchmark,
    "short": short_records.run_benchmark,
    "short_hourly": short_records.run_hourly_benchmark,
    "camels": camels.run_benchmark,
    "weather": weather_archive.run_benchmark,
    "growing": growing_record.run_benchmark,
    "cpu": accuracy.run_cpu_time_benchmark,
    "coverage": uncertainty.run_coverage_benchmark,
    "tails": tails.run_river_benchmark,
    "camels_tails": tails.run_camels_benchmark,
    "paths": sample_paths.run_benchmark,
    "outages": uncertainty.run_outage_benchmark,
    "extremes": uncertainty.run_extremes_benchmark,
    "faults": faults.run_injection_benchmark,
    "camels_faults": faults.run_camels_benchmark,
    "series": other_series.run_benchmark,
    "general": general_series.run_accuracy_benchmark,
    "general_single": general_series.run_single_series_benchmark,
    "general_cpu": general_series.run_cpu_time_benchmark,
    "timing": timing.run_latency_benchmark,
    "torch": end_to_end.run_torch_benchmark,
    "training_loop": end_to_end.run_training_loop_benchmark,
    "pgbench": end_to_end.run_pgbench_benchmark,
    "growth": growth.run_benchmark,
    "scale": timing.run_scale_benchmark,
    "memory_limit": memory_limit.run_benchmark,
    "sizing": sizing.run_benchmark,
    "network": network.run_issue_benchmark,
    "ensemble": network.run_ensemble_benchmark,
    "partitions": network.run_partition_benchmark,
    "pandas": pandas_baseline.run_benchmark,
    "retraining": operations.run_retraining_benchmark,
    "archive": operations.run_archive_benchmark,
    "learners": learners.run_benchmark,
    "classic": classic.run_benchmark,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--only", default="", help="regex that selects rivers or series by name")
    parser.add_argument(
        "--options", type=json.loads, default={}, help="options of flood_train, as a JSON object"
    )
    parser.add_argument("--per-river", action="store_true", help="also print each river's metrics")
    arguments = parser.parse_args()
    if unknown_parts := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown benchmark part: {', '.join(sorted(unknown_parts))}")

    data_directory = Path(os.environ.get("FLOOD_DATA", "../shared/data"))
    bench = Bench(data_directory, arguments.only, arguments.options, arguments.per_river)
    print(f"PostgreSQL {bench.fetch_value('SHOW server_version')} on {platform.machine()}.")
    if bench.option_overrides:
        print(f"Option overrides: {json.dumps(bench.option_overrides)}.")
    for part in arguments.parts or PARTS:
        PARTS[part](bench)


main()

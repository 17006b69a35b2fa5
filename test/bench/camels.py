"""The CAMELS benchmark: one model for 531 basins, scored on the ten years before training."""

import pandas as pd

from harness import Bench, Row, print_table

WEATHER_COLUMNS = ["rain_mm", "temp_c", "rain_nldas_mm", "rain_maurer_mm"]
SCORED_LEADS = (1, 2, 4)
TRAINING_QUERY = "SELECT * FROM camels WHERE day BETWEEN '1999-10-01' AND '2008-09-30'"
SCORE_QUERY = """
    SELECT lead, percentile_cont(0.5) WITHIN GROUP (ORDER BY nse) AS nse,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY coverage) AS coverage
    FROM flood_score('camels', 'TABLE camels', since => '1989-09-30', until => '1999-09-30')
    GROUP BY lead"""


def load_basins(bench: Bench) -> None:
    """Replaces table "camels" with the benchmark's basins that --only selects."""
    directory = bench.get_data_path("catchments")
    index = pd.read_csv(directory / "index.csv", dtype={"gauge": str})
    frames = [
        pd.read_csv(directory / row.source / f"{row.gauge}.csv.gz").assign(gauge=row.gauge)
        for row in index[index.in_benchmark].itertuples()
        if bench.matches_filter(row.gauge)
    ]
    if not frames:
        raise SystemExit(f'No CAMELS gauge matches --only "{bench.name_pattern}".')
    bench.load_table("camels", pd.concat(frames), gauge="text", day="date")


def train_pooled_model(bench: Bench, is_pretrained: bool) -> None:
    """Trains model "camels". Call load_basins first."""
    bench.train_model(
        "camels",
        TRAINING_QUERY,
        {"pretrained": is_pretrained},
        target="flow_mm",
        series_column="gauge",
        known_ahead=WEATHER_COLUMNS,
    )


def measure_model(bench: Bench, is_pretrained: bool) -> Row:
    with bench.limit_cores(1):
        start_seconds = bench.read_cpu_seconds()
        train_pooled_model(bench, is_pretrained)
        seconds = bench.read_cpu_seconds() - start_seconds
    scores = bench.fetch_frame(SCORE_QUERY).set_index("lead")
    return (
        {"Pretrained": is_pretrained}
        | {f"NSE {lead}": f"{scores.nse[lead]:.4f}" for lead in SCORED_LEADS}
        | {"Coverage": scores.coverage.mean(), "CPU seconds": seconds}
    )


def run_benchmark(bench: Bench) -> None:
    """Prints the median NSE by lead, without and with pretraining."""
    load_basins(bench)
    print_table(
        "CAMELS: medians over basins. Pretraining adds data that the published protocol lacks",
        [measure_model(bench, is_pretrained) for is_pretrained in (False, True)],
    )

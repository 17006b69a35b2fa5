"""Monthly retraining for ten years from 120 days of record, against training afresh."""

import numpy as np
import pandas as pd

from harness import Bench, Row, print_table
from protocol import River
from rivers import load_river, read_rivers

RIVER_COUNT = 8
INITIAL_DAYS = 120
MONTH_DAYS = 30.4375
MONTH_COUNT = 120
SCORED_MONTH_COUNT = 60

# The reference model is trained afresh at this interval.
FRESH_INTERVAL_MONTHS = 6
ERROR_QUERY = """
    SELECT sum((forecast - flow_m3s) ^ 2) AS squared_error, count(flow_m3s) AS pair_count,
           count(*) FILTER (WHERE flow_m3s BETWEEN lower_bound AND upper_bound) AS covered_count
    FROM flood_predict(%s, query => 'TABLE river', since => %s, as_of => %s)
    JOIN river ON day = valid_at::date"""


def measure_river(bench: Bench, river: River) -> Row:
    def get_date(month: int, offset_days: int = 0) -> str:
        last_index = len(river.frame) - 1
        return river.format_date(
            last_index + round((month - MONTH_COUNT) * MONTH_DAYS) + offset_days
        )

    def train_model(model: str) -> None:
        bench.train_model(
            model, "TABLE record", target="flow_m3s", known_ahead=river.weather_columns
        )

    def append_rows(first_day: str, last_day: str) -> None:
        bench.execute_sql(
            "INSERT INTO record SELECT * FROM river WHERE day BETWEEN %s AND %s",
            first_day,
            last_day,
        )

    load_river(bench, river)
    bench.execute_sql("DROP TABLE IF EXISTS record; CREATE TABLE record (LIKE river INCLUDING ALL)")
    append_rows(get_date(0, 1 - INITIAL_DAYS), get_date(0))
    train_model("retrained")
    errors: dict[str, list[pd.DataFrame]] = {"retrained": [], "fresh": []}
    outcomes = []
    for month in range(MONTH_COUNT):
        if month >= MONTH_COUNT - SCORED_MONTH_COUNT:
            if month % FRESH_INTERVAL_MONTHS == 0:
                train_model("fresh")
            for model, frames in errors.items():
                frames.append(
                    bench.fetch_frame(ERROR_QUERY, model, get_date(month, 1), get_date(month + 1))
                )
        append_rows(get_date(month, 1), get_date(month + 1))
        outcomes.append(bench.fetch_value("SELECT outcome FROM flood_retrain('retrained')"))
    bench.execute_sql("SELECT flood_drop('retrained'), flood_drop('fresh')")
    retrained, fresh = (pd.concat(frames).astype(float).sum() for frames in errors.values())
    return {
        "River": river.name,
        "Rejected": outcomes.count("rejected"),
        "Squared error ratio": retrained.squared_error / fresh.squared_error,
        "Coverage": retrained.covered_count / retrained.pair_count,
    }


def run_benchmark(bench: Bench) -> None:
    """Prints each river's errors in the last five years."""
    rivers = read_rivers(bench)
    indexes = np.unique(np.linspace(0, len(rivers) - 1, RIVER_COUNT).round().astype(int))
    print_table(
        "Monthly retraining from 120 days; the ratio is to fresh training",
        [measure_river(bench, rivers[index]) for index in indexes],
    )

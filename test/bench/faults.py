"""Quality control: forecasts under simulated sensor faults, and false detections on real rivers."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from camels import WEATHER_COLUMNS, load_basins
from fault_injection import (
    DATUM_CHANGE,
    FAULT_KINDS,
    RAIN_COUNTER,
    TARGET,
    FaultKind,
    Injection,
    Record,
    inject_faults,
)
from harness import Bench, Row, print_table
from protocol import SCORED_LEADS, River
from protocol import TRAIN_DAYS as DAILY_TRAIN_DAYS

# Both sides of a comparison train one network from the same seed. Only intervals need validation.
TRAINING_OPTIONS = {"members": 1, "validation": 0}

HOURLY_START, HOURLY_SPLIT, HOURLY_END = "1997-01-01", "2001-01-01", "2007-01-01"
HOURLY_LEADS = (1, 6, 24)

# The forecasts near a fault are those issued from its start until this long after its end.
NEAR_FAULT_DAYS = 30
MAX_ERROR_RATIO = 1.1

# A level shift looks like a spike at first. Forecasts issued in its first days are not scored.
DATUM_GRACE_DAYS = 2

CAMELS_TEST_START, CAMELS_TEST_END = "1989-10-01", "1999-09-30"
CAMELS_TRAINING_END = "2008-09-30"
CAMELS_LEADS = (1, 2, 4)
MIN_DAYS_PER_YEAR = 330


def read_records(bench: Bench) -> Iterator[Record]:
    """Yields the daily rivers and the hourly Severn that --only selects."""
    for path in sorted(bench.get_data_path("daily").glob("*.csv")):
        if bench.matches_filter(path.stem):
            river = River.read_csv(path, DAILY_TRAIN_DAYS)
            frame = river.frame.rename(columns={"day": "at", "flow_m3s": TARGET})
            yield Record(river.name, frame, river.split_index, 1, SCORED_LEADS)
    if bench.matches_filter("severn_hourly"):
        path = bench.get_data_path("other/gb_severn_plynlimon.csv.gz")
        frame = pd.read_csv(path, parse_dates=["at"], index_col="at").asfreq("h")
        frame = frame.truncate(HOURLY_START, f"{HOURLY_END} 23:00")
        frame = frame.dropna(axis=1, how="all").reset_index()
        split_index = int(frame["at"].searchsorted(pd.Timestamp(HOURLY_SPLIT)))
        frame = frame.rename(columns={"flow_m3s": TARGET})
        yield Record("severn_hourly", frame, split_index, 24, HOURLY_LEADS)


def load_rows(bench: Bench, frame: pd.DataFrame) -> None:
    """Replaces table "readings". Column copy_name lets two rows have the same time."""
    copy_names = frame.groupby("at").cumcount().to_numpy()
    bench.load_table(
        "readings",
        frame.assign(gauge="only", copy_name=copy_names),
        gauge="text",
        at="timestamp",
        copy_name="text",
    )


def train_record(bench: Bench, model: str, record: Record, frame: pd.DataFrame) -> None:
    """Trains on the training rows of frame, with the weather known ahead."""
    load_rows(bench, frame)
    bench.train_model(
        model,
        f"SELECT gauge, {', '.join(frame.columns)} FROM readings",
        TRAINING_OPTIONS,
        target=TARGET,
        horizon=max(record.leads),
        series_column="gauge",
        until=str(record.frame["at"][record.split_index - 1]),
        known_ahead=[name for name in frame.columns if name not in ("at", TARGET)],
    )


def compute_squared_errors(bench: Bench, model: str, record: Record, truth: pd.Series) -> Any:
    """Returns a rows x leads array for table "readings", which is NaN for the training rows.

    The window function also forecasts from rows whose target is NULL, unlike a hindcast.
    """
    calls = ", ".join(f"flood_predict('{model}', r, {k}) OVER w AS lead_{k}" for k in record.leads)
    rows = bench.fetch_frame(
        f"SELECT DISTINCT ON (at) * FROM (SELECT at, {calls} FROM readings r"
        " WINDOW w AS (PARTITION BY gauge ORDER BY at)) forecasts WHERE at >= %s ORDER BY at",
        str(record.frame["at"][record.split_index]),
    )
    forecasts = rows.set_index("at").reindex(record.frame["at"]).to_numpy(float)
    return (forecasts - np.stack([truth.shift(-k) for k in record.leads], 1)) ** 2


def measure_detection(
    bench: Bench, model: str, record: Record, kind: FaultKind, rows: range
) -> Any:
    """Returns the days until flood_detect_anomalies reports the fault, or NaN if it never does."""
    times = record.frame["at"]

    def is_reported(last_index: int) -> bool:
        return bool(
            bench.fetch_value(
                "SELECT count(*) FROM flood_detect_anomalies(%s, since => %s, until => %s)"
                " WHERE input = %s AND reason = %s AND observed_at <= %s AND (is_excluded OR %s)",
                model,
                str(times[rows.start]),
                str(times[last_index]),
                kind.column,
                kind.reason,
                str(times[rows.start if kind is DATUM_CHANGE else rows[-1]]),
                kind.duration == "permanent",
            )
        )

    days = 365 if kind is RAIN_COUNTER else NEAR_FAULT_DAYS
    end = rows.start if kind.duration == "permanent" else rows.stop
    low, high = rows.start, min(end + days * record.steps_per_day, len(times) - 1)
    if not is_reported(high):
        return np.nan
    if is_reported(low):
        return 0
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_reported(middle) else (middle, high)
    return (high - rows.start) / record.steps_per_day


def compare_errors(
    record: Record, kind: FaultKind, injection: Injection, errors: Any, reference_errors: Any
) -> Row:
    """Returns the ratio of the squared errors over the test period, and near the faults."""
    is_scored = np.isfinite(errors + reference_errors)
    is_near = np.zeros(errors.shape, bool)
    for rows in injection.faults:
        end = rows.start if kind.duration == "permanent" else rows.stop
        is_near[rows.start : end + NEAR_FAULT_DAYS * record.steps_per_day] = True

        # No forecast can foresee a new datum.
        for column, lead in enumerate(record.leads if kind is DATUM_CHANGE else ()):
            is_scored[
                rows.start - lead : rows.start + DATUM_GRACE_DAYS * record.steps_per_day, column
            ] = False
    return {
        name: errors[mask].sum() / reference_errors[mask].sum() if mask.any() else np.nan
        for name, mask in (("ratio", is_scored), ("near_ratio", is_scored & is_near))
    }


def evaluate_record(bench: Bench, flow_record: Record) -> Iterator[Row]:
    """Yields the results of each kind of fault, in the test rows and in the training rows."""
    seed = zlib.crc32(flow_record.name.encode())
    stage_record = flow_record.convert_to_stage()
    train_record(bench, "flow", flow_record, flow_record.frame)
    train_record(bench, "stage", stage_record, stage_record.frame)
    split_index, row_count = flow_record.split_index, len(flow_record.frame)
    periods = {"test": range(split_index, row_count), "training": range(split_index)}
    reference_cache: dict[tuple[Any, ...], Any] = {}

    def prepare_model(record: Record, frame: pd.DataFrame, needs_training: bool) -> str:
        if needs_training:
            train_record(bench, "refitted", record, frame)
            return "refitted"
        load_rows(bench, frame)
        return "stage" if record is stage_record else "flow"

    for period_name, period in periods.items():
        is_training = period_name == "training"
        for kind in FAULT_KINDS:
            record = stage_record if kind is DATUM_CHANGE else flow_record
            injection = inject_faults(record, kind, period, seed)
            key = (period_name, kind.column, kind.duration)
            if key not in reference_cache:
                needs_training = is_training and kind.duration != "permanent"
                model = prepare_model(record, injection.reference, needs_training)
                reference_cache[key] = compute_squared_errors(
                    bench, model, record, record.frame[TARGET]
                )
            model = prepare_model(record, injection.faulty, is_training)
            truth = (injection.faulty if kind is DATUM_CHANGE else record.frame)[TARGET]
            errors = compute_squared_errors(bench, model, record, truth)
            yield compare_errors(record, kind, injection, errors, reference_cache[key]) | {
                "river": record.name,
                "step": "daily" if record.steps_per_day == 1 else "hourly",
                "period": period_name,
                "kind": kind.name,
                "delays": [
                    measure_detection(bench, model, record, kind, rows) for rows in injection.faults
                ],
            }


def summarize_kind(results: pd.DataFrame, is_test: bool) -> Row:
    delays = pd.Series(np.concatenate(list(results.delays)))
    summary = {
        "Faults": len(delays),
        "Detected": delays.notna().mean(),
        "Error ratio": np.exp(np.log(results.ratio).mean()),
        "Worst river": results.ratio.max(),
        f"Rivers above {MAX_ERROR_RATIO}": int((results.ratio > MAX_ERROR_RATIO).sum()),
    }
    if is_test:
        summary["Median ratio near the faults"] = results.near_ratio.median()
        summary["Median delay, days"] = delays.dropna().median()
    return summary


def run_injection_benchmark(bench: Bench) -> None:
    """Prints each fault's squared error over that with its values NULL, and its detection."""
    bench.execute_sql("SET TimeZone = 'UTC'")
    results = pd.DataFrame(
        row for record in read_records(bench) for row in evaluate_record(bench, record)
    )
    bench.execute_sql("RESET TimeZone")
    if results.empty:
        raise SystemExit(f'No river name matches --only "{bench.name_pattern}".')
    for (step, period), group in results.groupby(["step", "period"]):
        print_table(
            f"Simulated faults in the {period} rows of {group.river.nunique()} {step} rivers",
            [
                {"Fault": kind} | summarize_kind(kind_results, period == "test")
                for kind, kind_results in group.groupby("kind", sort=False)
            ],
        )
    if bench.print_per_river:
        ratios = results.pivot_table("ratio", ["period", "river"], "kind", sort=False)
        print_table("Error ratio by river", ratios.reset_index().to_dict("records"))


def score_camels(bench: Bench, model: str, has_quality_control: bool) -> pd.DataFrame:
    """Trains one model for all basins, and returns its NSE by basin and lead, on all flows."""
    bench.train_model(
        model,
        f"SELECT * FROM camels WHERE day > '{CAMELS_TEST_END}'",
        TRAINING_OPTIONS | {"quality_control": has_quality_control},
        target="flow_mm",
        horizon=max(CAMELS_LEADS),
        series_column="gauge",
        until=CAMELS_TRAINING_END,
        known_ahead=WEATHER_COLUMNS,
    )
    bench.execute_sql("SELECT flood_alter(%s, query => 'TABLE camels')", model)
    scores = bench.fetch_frame(
        "SELECT series, lead, flood_nse(flow_mm, forecast) AS nse"
        " FROM flood_predict(%s, since => %s, as_of => %s)"
        " JOIN camels ON (gauge, day) = (series, valid_local::date)"
        " WHERE day <= %s AND lead = ANY (%s) GROUP BY series, lead",
        model,
        CAMELS_TEST_START,
        CAMELS_TEST_END,
        CAMELS_TEST_END,
        list(CAMELS_LEADS),
    )
    return scores.pivot_table("nse", "series", "lead")


def count_exclusions(bench: Bench, model: str) -> Row:
    """Counts the excluded flows, and the excluded maxima of all water years."""
    counts = bench.fetch_frame(
        """
        WITH maxima AS (
            SELECT gauge, (array_agg(day ORDER BY flow_mm DESC, day))[1] AS day
            FROM camels WHERE flow_mm IS NOT NULL
            GROUP BY gauge, date_part('year', day + interval '3 months')
            HAVING count(*) >= %s AND max(flow_mm) > 0
        ), excluded AS (
            SELECT series AS gauge, observed_at::date AS day FROM flood_detect_anomalies(%s)
            WHERE is_excluded AND input = 'flow_mm'
        )
        SELECT (SELECT count(*) FROM maxima) AS "Annual maxima",
               (SELECT count(*) FROM maxima JOIN excluded USING (gauge, day)) AS "Excluded",
               (SELECT count(*) FROM maxima, flood_predict(%s, gauge, as_of => day)
                WHERE lead = 1 AND last_observed_at < day) AS "Excluded as the newest row",
               (SELECT count(flow_mm) FROM camels) AS "Flows",
               (SELECT count(*) FROM excluded) AS "Excluded flows"
        """,
        MIN_DAYS_PER_YEAR,
        model,
        model,
    )
    return dict(counts.iloc[0])


def run_camels_benchmark(bench: Bench) -> None:
    """Prints what quality control costs on unmodified records."""
    load_basins(bench)
    unchecked, checked = (
        score_camels(bench, "unchecked", False),
        score_camels(bench, "checked", True),
    )
    rows = {
        "Without quality control": unchecked,
        "With quality control": checked,
        "Difference in each basin": checked - unchecked,
    }
    print_table(
        f"Median NSE of {len(checked)} unmodified CAMELS basins",
        [
            {"Model": name}
            | {f"Lead {lead}": f"{nse:.4f}" for lead, nse in scores.median().items()}
            for name, scores in rows.items()
        ],
    )
    print_table("Exclusions from those basins", [count_exclusions(bench, "checked")])

"""Simulated sensor faults, injected at seeded random times and sizes into a real record."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

TARGET, RAIN = "target", "rain_mm"
SENTINELS = (-99, -999, -999.9, -9999, 99999)
MIN_STUCK_DAYS, MAX_STUCK_DAYS = 5, 40

# Each fault is in its own period of this length, at least MAX_STUCK_DAYS from the period's ends.
DAYS_PER_FAULT = 730


@dataclass
class Record:
    """A river on a regular time grid. frame has columns "at", TARGET and the weather."""

    name: str
    frame: pd.DataFrame
    split_index: int  # index of the first test row
    steps_per_day: int
    leads: tuple[int, ...]

    def get_training_max(self, column: str) -> float:
        return float(self.frame[column][: self.split_index].max())

    def convert_to_stage(self) -> "Record":
        """Returns the record with a simulated water level as its target, from a rating curve."""
        frame = self.frame.assign(**{TARGET: 0.5 + 0.4 * np.sqrt(self.frame[TARGET].clip(0))})
        return Record(self.name, frame, self.split_index, self.steps_per_day, self.leads)


# Returns the faulty values for the rows in a range.
ValueGenerator = Callable[[Record, range, np.random.Generator], float | np.ndarray]


@dataclass
class FaultKind:
    name: str
    reason: str  # in flood_detect_anomalies
    column: str
    generate_values: ValueGenerator
    duration: str = "step"  # "step", "days", or "permanent", whose reference is the clean record


def draw_log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def draw_sentinel(_record: Record, _rows: range, random: np.random.Generator) -> float:
    return float(random.choice(SENTINELS))


def draw_negative_rain(_record: Record, _rows: range, random: np.random.Generator) -> float:
    return -draw_log_uniform(random, 0.1, 50)


def draw_spike(record: Record, rows: range, random: np.random.Generator) -> float:
    size = draw_log_uniform(random, 1, 100) * record.get_training_max(TARGET)
    return float(record.frame[TARGET][rows.start] + size)


def draw_rain_spike(record: Record, _rows: range, random: np.random.Generator) -> float:
    return draw_log_uniform(random, 2, 100) * record.get_training_max(RAIN)


def get_previous_target(record: Record, rows: range, _random: np.random.Generator) -> float:
    return float(record.frame[TARGET][rows.start - 1])


def draw_wet_step_rain(record: Record, _rows: range, random: np.random.Generator) -> float:
    rain = record.frame[RAIN]
    return float(random.choice(rain[rain > 0]))


def get_zero(_record: Record, _rows: range, _random: np.random.Generator) -> float:
    return 0


def draw_conflicting_value(record: Record, rows: range, random: np.random.Generator) -> float:
    return float((record.frame[TARGET][rows.start] + 0.1) * draw_log_uniform(random, 1.1, 10))


def draw_shifted_stage(record: Record, rows: range, random: np.random.Generator) -> np.ndarray:
    stage = record.frame[TARGET]
    width = record.get_training_max(TARGET) - stage[: record.split_index].min()
    offset = random.choice([-1, 1]) * draw_log_uniform(random, 0.5, 30) * width
    return np.asarray(stage[rows.start :] + offset)


def draw_running_total(record: Record, rows: range, random: np.random.Generator) -> np.ndarray:
    """Returns the rain as a total that resets every 30 to 365 days."""
    rain = record.frame[RAIN][rows.start :]
    reset_steps = int(draw_log_uniform(random, 30, 365) * record.steps_per_day)
    return np.asarray(rain.groupby(np.arange(len(rain)) // reset_steps).cumsum())


CONFLICT = FaultKind("conflicting row", "conflicting rows", TARGET, draw_conflicting_value)
DATUM_CHANGE = FaultKind("datum change", "level shift", TARGET, draw_shifted_stage, "permanent")
RAIN_COUNTER = FaultKind("rain counter", "counter reset", RAIN, draw_running_total, "permanent")
FAULT_KINDS = (
    FaultKind("missing-value code", "missing-value code", TARGET, draw_sentinel),
    FaultKind("negative rain", "missing-value code", RAIN, draw_negative_rain),
    CONFLICT,
    FaultKind("spike", "spike", TARGET, draw_spike),
    FaultKind("dropout to zero", "spike", TARGET, get_zero),
    FaultKind("stuck target", "stuck", TARGET, get_previous_target, "days"),
    FaultKind("rain spike", "spike", RAIN, draw_rain_spike),
    FaultKind("stuck rain", "stuck", RAIN, draw_wet_step_rain, "days"),
    FaultKind("rain stuck at zero", "stuck", RAIN, get_zero, "days"),
    DATUM_CHANGE,
    RAIN_COUNTER,
)


@dataclass
class Injection:
    faulty: pd.DataFrame
    reference: pd.DataFrame  # with the faulty values NULL, or clean if the fault is permanent
    faults: list[range]  # row indexes


def draw_fault_rows(record: Record, kind: FaultKind, period: range, seed: int) -> list[range]:
    """Returns the rows of each fault. Kinds of one duration get the same rows from one seed."""
    random = np.random.default_rng(seed)
    margin = MAX_STUCK_DAYS * record.steps_per_day
    is_observed = record.frame[[TARGET, RAIN]].notna().all(axis=1).rolling(2).min() == 1
    count = 1 if kind.duration == "permanent" else len(period) // record.steps_per_day
    faults = []
    for part in np.array_split(np.asarray(period), max(1, count // DAYS_PER_FAULT)):
        candidates = part[margin:-margin][is_observed[part[margin:-margin]]]
        if len(candidates) == 0:
            continue
        start = int(random.choice(candidates))
        days = int(random.integers(MIN_STUCK_DAYS, MAX_STUCK_DAYS + 1))
        stop = {
            "step": start + 1,
            "days": start + days * record.steps_per_day,
            "permanent": len(record.frame),
        }[kind.duration]
        faults.append(range(start, stop))
    return faults


def inject_faults(record: Record, kind: FaultKind, period: range, seed: int) -> Injection:
    """Starts faults of kind in the rows of period. A counter in training starts at row 0."""
    faults = draw_fault_rows(record, kind, period, seed)
    if kind is RAIN_COUNTER and period.start == 0:
        faults = [range(len(record.frame))]
    random = np.random.default_rng([seed, FAULT_KINDS.index(kind)])
    faulty, reference = record.frame.copy(), record.frame.copy()
    for rows in faults:
        faulty.loc[rows, kind.column] = kind.generate_values(record, rows, random)
        if kind.duration != "permanent":
            reference.loc[rows, kind.column] = np.nan
    if kind is CONFLICT:
        faulty = pd.concat([record.frame, faulty.loc[[rows.start for rows in faults]]])
    return Injection(faulty, reference, faults)

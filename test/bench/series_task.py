"""A forecasting task at any sampling interval: its split, its metric and its naive forecasts."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness import Row


@dataclass
class Task:
    """One frame per series, all with the same regular time index."""

    name: str
    frames: dict[str, pd.DataFrame]
    target: str
    leads: list[int]  # scored leads, in steps; the last is the horizon
    train_end: int  # index after the last training row
    test_start: int  # index of the first test row
    future_covariates: list[str] = field(default_factory=list)
    seasonal_periods: tuple[int, ...] = ()  # in steps
    options: Row = field(default_factory=dict)

    @property
    def time_index(self) -> pd.DatetimeIndex:
        return next(iter(self.frames.values())).index

    def get_origins(self, frame: pd.DataFrame, is_test: bool) -> np.ndarray:
        """Returns the row indices of the test or training period's forecast origins.

        An origin requires an observed target at the issue time and at every scored lead.
        """
        start, end = (self.test_start - 1, len(frame)) if is_test else (0, self.train_end)
        t, is_observed = (
            np.arange(start, end - self.leads[-1]),
            frame[self.target].notna().to_numpy(),
        )
        return t[np.all([is_observed[t + lead] for lead in [0, *self.leads]], 0)]

    def compute_mse(self, forecasts: dict[str, np.ndarray]) -> float:
        """Returns the mean squared error of forecasts: test origins x leads, by series name."""
        errors = [
            forecasts[name] - self.get_targets(frame, np.array(self.leads))
            for name, frame in self.frames.items()
        ]
        return float(np.mean(np.concatenate(errors) ** 2))

    def get_targets(self, frame: pd.DataFrame, offsets: np.ndarray) -> np.ndarray:
        """Returns the target at offsets (in steps) from each test origin, as origins x offsets."""
        return frame[self.target].to_numpy()[self.get_origins(frame, True)[:, None] + offsets]


def get_seasonal_offset(lead: int, period: int) -> int:
    """Returns the largest offset <= 0 from the issue time that is congruent to lead mod period."""
    return -(-lead % period)


def compute_naive_mse(task: Task, period: int) -> float:
    """Returns the mean squared error of the seasonal naive forecast. period = 1 is persistence."""
    offsets = np.array([get_seasonal_offset(lead, period) for lead in task.leads])
    return task.compute_mse(
        {name: task.get_targets(frame, offsets) for name, frame in task.frames.items()}
    )

"""The evaluation protocol for daily rivers: the split and the metrics that all forecasters share.

In each daily file, the last 2,922 days are the test period and the preceding 4,383 days are the
training period.
"""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

TEST_DAYS, TRAIN_DAYS, HORIZON = 2922, 4383, 7
SCORED_LEADS = (1, 3, 7)
SCORED_LEAD_INDICES = np.array(SCORED_LEADS) - 1
QUANTILE_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
FLOOD_QUANTILE, FLOOD_WINDOW_DAYS = 0.98, 3


@dataclass
class River:
    name: str
    frame: pd.DataFrame  # training days, then test days
    split_index: int  # index of the first test day

    @classmethod
    def read_csv(cls, path: Path, train_days: int) -> "River":
        """Reads the last train_days + TEST_DAYS rows of path, and drops all-missing columns."""
        frame = pd.read_csv(path, parse_dates=["day"]).tail(TEST_DAYS + train_days)
        frame = frame.reset_index(drop=True).dropna(axis=1, how="all")
        return cls(path.stem, frame, len(frame) - TEST_DAYS)

    @property
    def flow(self) -> np.ndarray:
        return self.frame.flow_m3s.to_numpy()

    @property
    def weather_columns(self) -> list[str]:
        return [name for name in self.frame.columns if name not in ("day", "flow_m3s")]

    @property
    def flood_threshold(self) -> float:
        return self.compute_training_quantile(FLOOD_QUANTILE)

    def compute_training_quantile(self, level: float) -> float:
        """Returns the quantile of the training period's flow at level (0 to 1), in m3/s."""
        return float(np.nanquantile(self.flow[: self.split_index], level))

    def format_date(self, index: int) -> str:
        """Returns the ISO date of the row at index."""
        return str(self.frame.day[index].date())

    def get_future_flow(self) -> np.ndarray:
        """Returns a days x HORIZON array whose row t is the flow at t + 1 .. t + HORIZON."""
        return np.stack([self.frame.flow_m3s.shift(-k) for k in range(1, HORIZON + 1)], 1)

    def get_flood_labels(self) -> np.ndarray:
        """Returns, per day, whether flood_threshold is exceeded in the next FLOOD_WINDOW_DAYS."""
        return self.get_future_flow()[:, :FLOOD_WINDOW_DAYS].max(1) > self.flood_threshold

    def get_origins(self, is_test: bool = True) -> np.ndarray:
        """Returns the row indices of the test or training period's forecast origins.

        An origin requires an observed flow on its own day and on the next HORIZON days.
        """
        t = np.arange(len(self.frame))
        is_complete = np.isfinite(self.flow) & np.isfinite(self.get_future_flow()).all(1)
        return t[
            is_complete & (t >= self.split_index if is_test else t < self.split_index - HORIZON)
        ]


@dataclass
class Forecasts:
    """The forecasts for all test origins of one river."""

    mean: np.ndarray  # origins x HORIZON
    quantiles: np.ndarray  # origins x HORIZON x QUANTILE_LEVELS
    flood_probability: np.ndarray  # origins

    @classmethod
    def from_persistence(cls, river: River, origins: np.ndarray) -> "Forecasts":
        """Returns forecasts that repeat each origin's flow."""
        mean = np.repeat(river.flow[origins, None], HORIZON, 1)
        quantiles = np.repeat(mean[..., None], len(QUANTILE_LEVELS), 2)
        return cls(mean, quantiles, (mean[:, 0] > river.flood_threshold).astype(float))

    @classmethod
    def concatenate(cls, parts: "list[Forecasts]") -> "Forecasts":
        return cls(*(np.concatenate(arrays) for arrays in zip(*map(astuple, parts), strict=True)))


def compute_nse(observed: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Returns the Nash-Sutcliffe efficiency per scored lead, from origins x HORIZON arrays."""
    return (1 - ((mean - observed) ** 2).mean(0) / observed.var(0))[SCORED_LEAD_INDICES]


def compute_coverage_mask(observed: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Returns an origins x SCORED_LEADS mask that is true where lower <= observed <= upper."""
    return ((lower <= observed) & (observed <= upper))[:, SCORED_LEAD_INDICES]


def compute_metrics(river: River, forecasts: Forecasts) -> dict[str, float]:
    """Returns the test period's NSE per scored lead, skill scores and 90% interval coverage.

    Pinball skill is relative to persistence, and Brier skill to the test period's base rate.
    """
    t = river.get_origins()
    observed, is_flood, quantiles = (
        river.get_future_flow()[t],
        river.get_flood_labels()[t],
        forecasts.quantiles,
    )
    residual = (observed[..., None] - quantiles)[:, SCORED_LEAD_INDICES]
    pinball_loss = np.maximum(QUANTILE_LEVELS * residual, (QUANTILE_LEVELS - 1) * residual).mean()
    persistence_loss = np.abs(observed - river.flow[t, None])[:, SCORED_LEAD_INDICES].mean() / 2
    brier_score = np.mean((forecasts.flood_probability - is_flood) ** 2)
    return dict(
        zip((f"nse{k}" for k in SCORED_LEADS), compute_nse(observed, forecasts.mean), strict=True)
    ) | {
        "pinball_skill": 1 - pinball_loss / persistence_loss,
        "coverage90": compute_coverage_mask(observed, quantiles[..., 0], quantiles[..., -1]).mean(),
        "brier_skill": 1 - brier_score / is_flood.var() if is_flood.any() else np.nan,
    }


def compute_error_ratios(metrics: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    """Returns the squared, pinball and Brier errors in metrics divided by those in baseline.

    Both frames have one row per river. Each ratio is a geometric mean over the rivers in metrics.
    """

    def compute_errors(skill: pd.DataFrame) -> pd.DataFrame:
        mean_nse = skill[[f"nse{k}" for k in SCORED_LEADS]].mean(axis=1)
        return 1 - pd.concat([mean_nse, skill.pinball_skill, skill.brier_skill], axis=1)

    return np.exp(
        np.log(compute_errors(metrics) / compute_errors(baseline.loc[metrics.index])).mean()
    )

"""The forecaster's network, features and losses in PyTorch, for daily rain, temperature and flow.

It does less than flood_train: it does not calibrate the rainfall-runoff model, and it has no linear
baseline and no validation model, hence no validation metrics and no interval calibration. It is a
baseline for run time, not for accuracy.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import huber_loss, silu, softplus

from numpy_runoff_model import compute_runoff_features
from protocol import HORIZON

QUANTILE_LEVELS = torch.tensor([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.995])
QUANTILE_Z_SCORES, INTERVAL_Z_SCORES = (
    torch.special.ndtri(p) for p in (QUANTILE_LEVELS, torch.tensor([0.05, 0.95]))
)
# The mean, and four quantile parameters each for the flow at the lead and the peak up to the lead.
OUTPUTS_PER_LEAD = 9
BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 128, 0.008, 0.8
FLOOD_THRESHOLD = 6  # in standard deviations of the gauge's flow


@dataclass
class Examples:
    """One row per gauge and day. Flows are divided by the gauge's standard deviation."""

    gauge_index: Tensor
    inputs: Tensor
    flow: Tensor
    future_flow: Tensor  # rows x HORIZON


def build_gauge_examples(gauge_index: int, rows: pd.DataFrame) -> list[Tensor]:
    """Returns the fields of Examples, in order, for the rows of one gauge."""
    values = rows[["rain", "temp", "flow"]].ffill()
    scaled = values / values.std()
    centered, sqrt_scaled = scaled - scaled.mean(), np.sqrt(scaled[["rain", "flow"]])
    sqrt_change = 3 * sqrt_scaled.flow.diff()
    angle = 2 * np.pi * rows["at"].dt.dayofyear / 365.25
    features = [centered.shift(k) for k in range(3)] + [sqrt_scaled.shift(k) for k in range(5)]
    features += [
        centered.flow.diff(),
        sqrt_change,
        sqrt_change.shift(1),
        np.log(scaled.flow + 0.01) / 2,
    ]
    features += [centered.rolling(2**k, min_periods=1).mean() for k in range(2, 9)]
    inputs = pd.concat([*features, np.sin(angle), np.cos(angle)], axis=1)
    future_flow = np.stack([scaled.flow.shift(-k) for k in range(1, HORIZON + 1)], 1)
    columns = (inputs - inputs.mean()).fillna(0), scaled.flow, future_flow
    return [
        torch.full((len(rows),), gauge_index),
        *(torch.tensor(np.asarray(c, "f4")) for c in columns),
    ]


def build_examples(frame: pd.DataFrame, with_runoff_model: bool) -> Examples:
    """Builds Examples from frame, which is sorted by gauge and time and has equally long series."""
    gauges = [build_gauge_examples(i, rows) for i, (_, rows) in enumerate(frame.groupby("gauge"))]
    examples = Examples(*map(torch.cat, zip(*gauges, strict=True)))
    if with_runoff_model:
        rain, temp, flow = (
            np.asarray(c).reshape(len(gauges), -1) for c in (frame.rain, frame.temp, examples.flow)
        )
        runoff_features = compute_runoff_features(
            rain / rain.mean(), (temp - temp.mean()) / temp.std(), np.sqrt(flow)
        )
        examples.inputs = torch.cat([examples.inputs, torch.from_numpy(runoff_features)], 1)
    return examples


class Ensemble(torch.nn.Module):
    """An ensemble of MLPs with a skip connection and, for several gauges, FiLM conditioning.

    Activations are members x rows x width, so one batched product evaluates all members.
    """

    def __init__(self, member_count: int, gauge_count: int, widths: list[int]) -> None:
        super().__init__()
        output_count, parameter_list = HORIZON * OUTPUTS_PER_LEAD, torch.nn.ParameterList
        self.member_count = member_count
        self.hidden_weights = parameter_list(
            torch.randn(member_count, a, b) / a**0.5 for a, b in pairwise(widths)
        )
        self.biases = parameter_list(
            torch.zeros(member_count, 1, n) for n in [*widths[1:], output_count]
        )
        self.film = parameter_list(
            torch.zeros(member_count, gauge_count, 2, n) for n in widths[1:] if gauge_count > 1
        )
        self.output_weights = torch.nn.Parameter(
            torch.zeros(member_count, widths[-1], output_count)
        )
        self.skip_weights = torch.nn.Parameter(torch.zeros(member_count, widths[0], output_count))

    def forward(self, examples: Examples, indices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the mean, and the quantile parameters of the flow and of its peak, per lead.

        indices is members x rows, and selects each member's rows of examples.
        """
        hidden = inputs = examples.inputs[indices]
        for i, weights in enumerate(self.hidden_weights):
            hidden = torch.baddbmm(self.biases[i], hidden, weights)
            if self.film:
                film = self.film[i][
                    torch.arange(self.member_count)[:, None], examples.gauge_index[indices]
                ]
                hidden = hidden * (1 + film[:, :, 0]) + film[:, :, 1]
            hidden = silu(hidden)
        outputs = hidden @ self.output_weights + inputs @ self.skip_weights + self.biases[-1]
        outputs = outputs.unflatten(-1, (HORIZON, OUTPUTS_PER_LEAD))
        sqrt_flow = examples.flow[indices].sqrt()[..., None, None]

        def decode_parameters(raw: Tensor) -> Tensor:
            return torch.cat(
                [sqrt_flow + 0.3 * raw[..., :1], 0.3 * softplus(2 * raw[..., 1:] - 2)], -1
            )

        sqrt_mean = (sqrt_flow + 0.3 * outputs[..., :1])[..., 0]
        return (
            sqrt_mean * sqrt_mean.abs(),
            decode_parameters(outputs[..., 1:5]),
            decode_parameters(outputs[..., 5:]),
        )


def compute_quantiles(parameters: Tensor, z: Tensor) -> Tensor:
    """Returns the quantiles of the square root of the flow at the standard normal scores z."""
    median, lower_scale, upper_scale, tail_coefficient = parameters.split(1, -1)
    return (
        median
        + lower_scale * z.clamp(max=0)
        + upper_scale * z.clamp(min=0)
        + tail_coefficient * z.clamp(min=0) ** 2
    )


def compute_pinball_loss(parameters: Tensor, flow: Tensor) -> Tensor:
    """Returns the mean pinball loss over QUANTILE_LEVELS, on the square root of flow."""
    residual = flow.sqrt()[..., None] - compute_quantiles(parameters, QUANTILE_Z_SCORES)
    return (residual * (QUANTILE_LEVELS - (residual < 0).float())).mean()


def train_ensemble(
    examples: Examples, member_count: int, hidden_widths: list[int], sample_count: int
) -> Ensemble:
    """Trains each member on sample_count rows drawn from examples with replacement."""
    torch.manual_seed(0)
    step_count = sample_count // BATCH_SIZE
    origins = examples.future_flow.isfinite().all(1).nonzero()[:, 0]
    network = Ensemble(
        member_count,
        int(examples.gauge_index.max()) + 1,
        [examples.inputs.shape[1], *hidden_widths],
    )
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        LEARNING_RATE,
        step_count,
        pct_start=0.1,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    for _ in range(step_count):
        indices = origins[torch.randint(len(origins), (member_count, BATCH_SIZE))]
        (mean, flow_parameters, peak_parameters), targets = (
            network(examples, indices),
            examples.future_flow[indices],
        )
        quantile_loss = compute_pinball_loss(flow_parameters, targets) + compute_pinball_loss(
            peak_parameters, targets.cummax(2)[0]
        )
        optimizer.zero_grad()
        (huber_loss(mean, targets, delta=3) + 4 * quantile_loss).backward()
        optimizer.step()
        schedule.step()
    return network


def compute_exceedance_probability(parameters: Tensor, threshold: float) -> Tensor:
    """Returns P(flow > threshold), by solving compute_quantiles for z."""
    median, lower_scale, upper_scale, tail_coefficient = parameters.unbind(-1)
    distance = threshold**0.5 - median
    upper_z = (
        2
        * distance
        / (upper_scale + (upper_scale**2 + 4 * tail_coefficient * distance.clamp(min=0)).sqrt())
    )
    return torch.special.ndtr(-torch.where(distance < 0, distance / lower_scale, upper_z))


@torch.no_grad()
def run_hindcast(network: Ensemble, examples: Examples) -> list[Tensor]:
    """Returns the mean, 90% interval, exceedance and flood probabilities per row and lead."""
    indices = torch.arange(len(examples.flow)).expand(network.member_count, -1)
    mean, flow_parameters, peak_parameters = (
        output.mean(0) for output in network(examples, indices)
    )
    interval = compute_quantiles(flow_parameters, INTERVAL_Z_SCORES).clamp(min=0) ** 2
    flow_exceedance, peak_exceedance = (
        compute_exceedance_probability(parameters, FLOOD_THRESHOLD)
        for parameters in (flow_parameters, peak_parameters)
    )
    return [
        mean.clamp(min=0),
        interval,
        flow_exceedance,
        flow_exceedance.maximum(peak_exceedance).cummax(1)[0],
    ]

"""The forecaster's rainfall-runoff model in NumPy, which supplies features to torch_baseline.py.

It is vectorized over years, gauges and parameter sets, so the only long loop is over the days of
one run. The parameters are fixed: calibration, a third of flood_train's time, is omitted.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from protocol import HORIZON

PARAMETER_SET_COUNT, RESERVOIR_COUNT, RESTART_DAYS = 8, 10, 365
# One multiplier per parameter set, so that the sets differ.
MULTIPLIERS = np.linspace(0.7, 1.4, PARAMETER_SET_COUNT, dtype="f4")
MELT_RATE, EVAPORATION_RATE, SOIL_CAPACITY, SOIL_RETENTION, MAX_RECHARGE = (
    value * MULTIPLIERS for value in (6, 0.7, 70, 2, 0.3)
)
FAST_RATE, SLOW_RATE, ROUTING_RATE, QUICKFLOW_FRACTION = (
    value * MULTIPLIERS for value in (0.1, 0.02, 4, 0.3)
)
# Added to the standardized temperature in each of the three elevation bands.
BAND_TEMPERATURE_OFFSETS = np.array([0.4, 0, -0.4], "f4")[:, None, None]


def advance_reservoirs(
    reservoirs: np.ndarray, rain: np.ndarray, temperature: np.ndarray
) -> np.ndarray:
    """Advances reservoirs by one day, in place, and returns the square root of the flow.

    reservoirs is RESERVOIR_COUNT x runs x parameter sets; rain and temperature are runs x 1.
    """
    snow, (surface, soil, fast, slow, delayed, upper, lower) = reservoirs[:3], reservoirs[3:]
    temperature_excess = temperature + BAND_TEMPERATURE_OFFSETS + MULTIPLIERS
    liquid_rain = np.minimum(1, np.maximum(0, 0.5 + 2 * temperature_excess)) * rain
    snow += rain - liquid_rain
    melt = np.minimum(snow, MELT_RATE * np.maximum(0, temperature_excess))
    snow -= melt
    surface += (liquid_rain + melt).sum(0) / 3 - EVAPORATION_RATE * np.maximum(
        0, 1 + 0.4 * temperature
    )
    infiltration, unmet_evaporation = np.maximum(0, surface - MULTIPLIERS), np.maximum(0, -surface)
    surface += unmet_evaporation - infiltration
    saturation = np.minimum(1, soil + infiltration / (2 * SOIL_CAPACITY))
    saturation_excess = infiltration * np.square(
        saturation / (saturation + SOIL_RETENTION * (1 - saturation))
    )
    drainage = np.square(soil * soil)
    soil += (infiltration - saturation_excess - unmet_evaporation * soil - drainage) / SOIL_CAPACITY
    fast += (1 - QUICKFLOW_FRACTION) * saturation_excess
    recharge = np.minimum(fast, MAX_RECHARGE)
    outflow_rate = FAST_RATE * (1 + fast)
    fast[:] = (fast - recharge) / (1 + outflow_rate)
    slow[:] = (slow + recharge + drainage) / (1 + SLOW_RATE)
    half_inflow = (
        QUICKFLOW_FRACTION * saturation_excess + fast * outflow_rate + slow * SLOW_RATE
    ) / 2
    upper[:] = (upper + half_inflow + delayed) / (1 + ROUTING_RATE)
    delayed[:] = half_inflow
    lower[:] = (lower + upper * ROUTING_RATE) / (1 + ROUTING_RATE)
    return np.sqrt(np.abs(lower * ROUTING_RATE))


def split_into_runs(values: np.ndarray, fill_value: float) -> np.ndarray:
    """Reshapes gauges x days to steps x runs x 1, padding with fill_value.

    Each run covers one year, preceded by the previous year as warm-up.
    """
    padded = np.pad(
        values,
        ((0, 0), (RESTART_DAYS, -values.shape[1] % RESTART_DAYS)),
        constant_values=fill_value,
    )
    runs = sliding_window_view(padded, 2 * RESTART_DAYS, 1)[:, ::RESTART_DAYS].reshape(
        -1, 2 * RESTART_DAYS
    )
    return np.ascontiguousarray(runs.T[..., None], "f4")


def compute_runoff_features(
    rain: np.ndarray, temperature: np.ndarray, sqrt_flow: np.ndarray
) -> np.ndarray:
    """Returns one feature row per gauge and day, from three gauges x days arrays.

    The features are the mean and standard deviation over parameter sets of the simulated change
    in flow at each lead, the reservoir levels, and the model's residuals at lags 0 to 5.
    """
    gauge_count, day_count = rain.shape
    rain_runs, temperature_runs = split_into_runs(rain, 1), split_into_runs(temperature, 0)
    reservoirs = np.zeros((RESERVOIR_COUNT, rain_runs.shape[1], PARAMETER_SET_COUNT), "f4")
    # Each day's state is the reservoir levels, followed by the simulated flow.
    history = np.empty((2 * RESTART_DAYS, RESERVOIR_COUNT + 1, *reservoirs.shape[1:]), "f4")
    for day, day_state in enumerate(history):
        day_state[RESERVOIR_COUNT] = advance_reservoirs(
            reservoirs, rain_runs[day], temperature_runs[day]
        )
        day_state[:RESERVOIR_COUNT] = reservoirs
    by_gauge = (
        history[RESTART_DAYS:]
        .transpose(1, 2, 0, 3)
        .reshape(RESERVOIR_COUNT + 1, gauge_count, -1, PARAMETER_SET_COUNT)
    )
    state = by_gauge[:, :, :day_count].reshape(RESERVOIR_COUNT + 1, -1, PARAMETER_SET_COUNT)
    levels, last_temperature = (
        np.sqrt(np.abs(state[:7].mean(2))),
        temperature.reshape(-1, 1).astype("f4"),
    )
    residual = sqrt_flow.ravel() - state[RESERVOIR_COUNT].mean(1)
    changes = [
        advance_reservoirs(
            state[:RESERVOIR_COUNT], np.ones_like(last_temperature), last_temperature
        )
        - state[RESERVOIR_COUNT]
        for _ in range(HORIZON)
    ]
    lagged_residuals = [np.roll(residual, lag) for lag in range(6)]
    return np.vstack([np.mean(changes, 2), np.std(changes, 2), levels, lagged_residuals]).T

"""Forecasts with statsforecast's AutoETS, in a process of its own.

statsforecast pins other versions of pandas than the benchmarks use, so AUTOETS_PYTHON may name
another interpreter. Reads a JSON object with horizon, seasonality and histories from standard
input, and writes the CPU seconds and each series' forecasts.
"""

import json
import sys
import time

import numpy as np
from statsforecast.models import AutoETS


def main() -> None:
    request = json.load(sys.stdin)
    model = AutoETS(request["seasonality"])
    start_seconds = time.process_time()
    forecasts = [
        model.forecast(np.array(history), request["horizon"], level=[80])["mean"].tolist()
        for history in request["histories"]
    ]
    json.dump({"seconds": time.process_time() - start_seconds, "forecasts": forecasts}, sys.stdout)


main()

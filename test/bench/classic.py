"""Preset "classic" (textbook back-propagation) against the default, on one real river."""

from pathlib import Path

from harness import Bench, print_table
from protocol import SCORED_LEADS, compute_metrics
from rivers import load_river, read_rivers, run_hindcast

TRAIN_DAYS = 1461  # four years
PLOT_DIRECTORY = Path("build")


def run_benchmark(bench: Bench) -> None:
    river, rows = read_rivers(bench, TRAIN_DAYS)[0], []
    load_river(bench, river)
    last_day = river.format_date(river.split_index - 1)
    for preset in ("classic", "default"):
        query = "SELECT day, rain_mm, flow_m3s FROM river"
        bench.train_model(preset, query, {"preset": preset}, target="flow_m3s", until=last_day)
        metrics = compute_metrics(river, run_hindcast(bench, river, preset))
        rows.append(
            {"Preset": preset}
            | {f"NSE {lead}": metrics[f"nse{lead}"] for lead in SCORED_LEADS}
            | {"Pinball skill": metrics["pinball_skill"], "Coverage": metrics["coverage90"]}
        )
        for kind in ("fit", "training"):
            call = bench.format_call(
                "flood_plot", preset, kind, until=river.format_date(river.split_index + 365)
            )
            svg = bench.fetch_value(f"SELECT {call}")
            (PLOT_DIRECTORY / f"{preset}-{kind}.svg").write_text(svg)
    print_table(f"{river.name}: four years of rain and flow; plots are in {PLOT_DIRECTORY}/", rows)

"""Imports mutated weights of each release and calls the SQL functions on them.

Fails on a lost connection, an internal error (XX000), or a result that contains NaN or infinity.
"""

import random
import re
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psycopg
from crc32c import crc32c

HEADER_SIZE = 16
BOUNDARY_VALUES = [
    *(struct.pack("<i", value) for value in (-1, 0, 1, 2, 3, 9, 366, 1000, 16384, 2**31 - 3)),
    *(struct.pack("<f", value) for value in (3e38, -3e38, 1e-45, -1, 1e10, float("nan"))),
    *(struct.pack("<d", value) for value in (1e308, -1e308, 5e-324, -1, 1e100, float("inf"))),
]
FORECASTER_CALLS = [
    "flood_describe(flood_export('mutated'))",
    "flood_predict('mutated', threshold => 30)",
    "flood_predict_quantiles('mutated')",
    "flood_predict_summary('mutated')",
    "flood_sample_paths('mutated', 2)",
    "flood_score('mutated', since => '2024-06-01', threshold => 30)",
    "flood_detect_anomalies('mutated', since => '2024-06-01')",
    "flood_plot('mutated')",
    "flood_issue('mutated')",
]
NON_FINITE_PATTERN = re.compile(r"\b(nan|inf|infinity)\b", re.IGNORECASE)


def mutate_weights(weights: bytes, rng: random.Random) -> bytes:
    """Overwrites up to three fields and repairs the checksum. Metadata is at either end."""
    body = bytearray(weights[:-4])
    for _ in range(rng.randint(1, 3)):
        value = rng.choice([*BOUNDARY_VALUES, rng.randbytes(1)])
        span = len(body) - HEADER_SIZE - len(value)
        distance = rng.randrange(min(span, rng.choice([1000, 10_000, span])))
        offset = HEADER_SIZE + rng.choice([distance, distance, span - distance])
        body[offset : offset + len(value)] = value
    return bytes(body) + struct.pack("<I", crc32c(body))


def run_call(connection: psycopg.Connection, call: str, *parameters: object) -> str:
    """Returns "ok", a SQLSTATE or, starting with "FAILED", the defect that the call shows."""
    try:
        with connection.transaction():
            rows = connection.execute(
                f"SELECT r::text FROM {call} r", parameters or None
            ).fetchall()
    except psycopg.Error as error:
        if error.sqlstate is None:
            raise
        return f"FAILED {call}: {error}" if error.sqlstate == "XX000" else error.sqlstate
    match = NON_FINITE_PATTERN.search(str(rows))
    return f"FAILED {call}: {match[0]}" if match else "ok"


def exercise_weights(
    connection: psycopg.Connection, weights: bytes, query: str | None
) -> list[str]:
    with connection.transaction(force_rollback=True):
        if query is None:
            calls = ("flood_describe(%s)", "flood_apply(%s, '{1, 2}')")
            return [run_call(connection, call, weights) for call in calls]
        outcome = run_call(connection, "flood_import('mutated', %s, %s)", weights, query)
        if outcome != "ok":
            return [outcome]
        return [run_call(connection, call) for call in FORECASTER_CALLS]


def fuzz_release(dump: Path, seconds: float) -> Counter[str]:
    database = dump.parent.name
    subprocess.run(["createdb", database], check=True)
    subprocess.run(["psql", "-Xq", "-o", "/dev/null", "-f", dump, database], check=True)
    outcomes: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    with psycopg.connect(dbname=database, options="-c statement_timeout=10s") as connection:
        corpus = connection.execute("SELECT name, weights, query FROM exported").fetchall()
        seed = 0
        while time.monotonic() < deadline:
            name, weights, query = corpus[seed % len(corpus)]
            mutated = mutate_weights(weights, random.Random(seed))
            for outcome in exercise_weights(connection, mutated, query):
                if outcome.startswith("FAILED") and outcome not in outcomes:
                    print(f"{database}, {name}, seed {seed}: {outcome}", flush=True)
                outcomes[outcome] += 1
            seed += 1
    print(f"{database}: {seed:,} inputs; {dict(outcomes)}")
    return outcomes


def main() -> None:
    dumps = sorted(Path("test/released").glob("*/dump.sql"))
    outcomes = [fuzz_release(dump, float(sys.argv[1]) / len(dumps)) for dump in dumps]
    sys.exit(any(outcome.startswith("FAILED") for counts in outcomes for outcome in counts))


main()

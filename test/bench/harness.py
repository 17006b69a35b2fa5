"""Shared benchmark utilities: the database connection, timers and Markdown table output."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import psycopg

Row = dict[str, Any]


class Bench:
    """The command-line settings, and a connection to the temporary cluster of make bench."""

    def __init__(
        self, data_directory: Path, name_pattern: str, option_overrides: Row, print_per_river: bool
    ) -> None:
        if "FLOOD_CLUSTERS" not in os.environ:
            raise SystemExit(
                "FLOOD_CLUSTERS is not set. The benchmarks drop tables, so they run only on the"
                " temporary cluster of make bench."
            )
        self.data_directory = data_directory
        self.name_pattern = name_pattern
        self.option_overrides = option_overrides
        self.print_per_river = print_per_river
        self.connection = self.open_connection()
        self.execute_sql("CREATE EXTENSION pg_flood")

    @staticmethod
    def open_connection() -> psycopg.Connection:
        return psycopg.connect(autocommit=True, cursor_factory=psycopg.ClientCursor)

    def reopen_connection(self) -> None:
        """Switches to a new backend process, which resets its caches and its peak memory."""
        self.connection.close()
        self.connection = self.open_connection()

    def matches_filter(self, name: str) -> bool:
        """Returns whether --only selects the river or series with this name."""
        return re.search(self.name_pattern, name) is not None

    def get_data_path(self, name: str) -> Path:
        """Returns the path of name in the data directory, or exits if it does not exist."""
        if not (self.data_directory / name).exists():
            raise SystemExit(
                f"{self.data_directory / name} does not exist: see docs/development.md."
            )
        return self.data_directory / name

    def execute_sql(self, sql: str, *parameters: Any) -> Any:
        return self.connection.execute(sql, parameters or None)

    def fetch_value(self, sql: str, *parameters: Any) -> Any:
        return self.execute_sql(sql, *parameters).fetchone()[0]

    def fetch_frame(self, sql: str, *parameters: Any) -> pd.DataFrame:
        cursor = self.execute_sql(sql, *parameters)
        return pd.DataFrame(cursor.fetchall(), columns=[c.name for c in cursor.description])

    def format_call(self, function: str, *positional: Any, **named: Any) -> str:
        """Returns the SQL text of a call to function, with its arguments quoted as literals."""
        placeholders = ["%s"] * len(positional) + [f"{name} => %s" for name in named]
        template = f"{function}({', '.join(placeholders)})"
        return self.connection.cursor().mogrify(template, [*positional, *named.values()])

    def load_table(self, table: str, frame: pd.DataFrame, **key_types: str) -> None:
        """Replaces table with the rows of frame.

        key_types maps each primary key column to its SQL type. All other columns are float8.
        """
        columns = ", ".join(f"{name} {key_types.get(name, 'float8')}" for name in frame.columns)
        self.execute_sql(f"DROP TABLE IF EXISTS {table}")
        self.execute_sql(f"CREATE TABLE {table} ({columns}, PRIMARY KEY ({', '.join(key_types)}))")
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.to_csv(index=False, header=False))
        self.execute_sql(f"VACUUM ANALYZE {table}")

    def train_model(self, model: str, query: str, options: Row | None = None, **named: Any) -> None:
        """Calls flood_train. Keys given with --options override those in options."""
        merged = json.dumps((options or {}) | self.option_overrides)
        self.execute_sql(
            f"SELECT {self.format_call('flood_train', model, query, options=merged, **named)}"
        )

    @contextmanager
    def limit_cores(self, core_count: int) -> Iterator[None]:
        """Limits training to core_count processes, the leader included."""
        self.execute_sql(f"SET max_parallel_maintenance_workers = {core_count - 1}")
        yield
        self.execute_sql("RESET max_parallel_maintenance_workers")

    def read_proc_file(self, name: str) -> str:
        """Returns the contents of /proc/PID/name for the backend process."""
        return Path(f"/proc/{self.connection.info.backend_pid}/{name}").read_text()

    def read_cpu_seconds(self) -> float:
        """Returns the backend's cumulative user and system time, excluding parallel workers."""
        fields = self.read_proc_file("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_seconds(function: Callable[..., object], *arguments: Any, repeats: int = 3) -> float:
    """Calls function(*arguments) repeats times and returns the minimum wall-clock time."""
    durations = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        function(*arguments)
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def format_cell(value: Any) -> str:
    """Formats a table cell. Floats get 0 to 3 decimals depending on magnitude; NaN is empty."""
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{2 if abs(value) >= 10 else 3}f}"


def print_table(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Prints rows as a Markdown table whose columns are the union of their keys."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    body = [[format_cell(row.get(name, "")) for name in columns] for row in rows]
    print(f"\n### {title}\n")
    for line in [columns, ["---"] * len(columns), *body] if rows else []:
        print(f"| {' | '.join(line)} |", flush=True)

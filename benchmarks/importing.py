"""Measure how an import grows with its tasks: `python -m benchmarks.importing [--mongo URL]`.

Each import is the real command in a process of its own, into an empty store. Start-up is measured with one
task and taken off the time per task.
"""

import argparse
import csv
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from openpyxl import Workbook
from pymongo import MongoClient

COLUMNS = ("pageURL", "cssSelector", "every", "tags", "notify")


def rows(count):
    for n in range(count):
        url = f"https://shop{n % 1000}.example/item/{n}"
        yield url, f"#item-{n} .price", f"{5 + n % 55}m", f"group{n % 20}", f"https://hooks.example/{n % 50}"


def write(path, form, count):
    tasks = (json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows(count))
    if form == "xlsx":
        workbook = Workbook(write_only=True)
        sheet = workbook.create_sheet()
        sheet.append(COLUMNS)
        for row in rows(count):
            sheet.append(row)
        workbook.save(path)
        return
    with path.open("w", newline="") as file:
        if form == "csv":
            csv.writer(file).writerow(COLUMNS)
            csv.writer(file).writerows(rows(count))
        else:
            start, item, end = {
                "jsonl": ("", "", ""),
                "json": ("[", ",", "]"),
                "yaml": ("tasks:\n", "- ", ""),
            }[form]
            file.write(start)
            file.writelines(
                f"{'' if (form, n) == ('json', 0) else item}{task}\n" for n, task in enumerate(tasks)
            )
            file.write(end)


@contextmanager
def empty_store(mongo):
    with tempfile.TemporaryDirectory() as home:
        if mongo is None:
            yield {"PAGEBELL_HOME": home}
            return
        database = f"pagebell_benchmark_{secrets.token_hex(4)}"
        try:
            yield {"PAGEBELL_HOME": home, "PAGEBELL_STORE": f"{mongo.rstrip('/')}/{database}"}
        finally:
            with MongoClient(mongo) as client:
                client.drop_database(database)


def measure(path, settings, expected, count):
    """Run one import, and return its seconds and its peak memory in MiB."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PAGEBELL_")}
    command = [sys.executable, "-m", "pagebell", "import", path, "--json"]
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment | settings, cwd=path.parent, stdout=subprocess.PIPE
    ) as process:
        output = process.stdout.read()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1024)
    seconds = time.perf_counter() - started
    if (found := len(json.loads(output)[expected])) != count:
        raise SystemExit(f"{found} of {count} tasks were {expected}")
    return seconds, peak


def compare(folder, form, mongo, sizes):
    path, start_up = folder / f"tasks.{form}", 0
    for count in (1, *sizes):
        write(path, form, count)
        with empty_store(mongo) as settings:
            seconds, peak = measure(path, settings, "added", count)
            if count == 1:
                start_up = seconds
                continue
            again, _ = measure(path, settings, "present", count)
        each = (seconds - start_up) / count * 1e6
        store = "MongoDB" if mongo else "SQLite"
        print(
            f"| {form} | {store} | {count:,} | {seconds:.1f} | {each:.0f} | {again:.1f} | {peak:.0f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mongo", default=os.environ.get("PAGEBELL_TEST_MONGO"), help="a server to try too")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument(
        "--formats", nargs="+", default=["csv"], choices=["csv", "jsonl", "json", "yaml", "xlsx"]
    )
    options = parser.parse_args()
    print(
        "| format | store | tasks | seconds | µs a task | seconds again | peak MiB |\n" + "| --- " * 7 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for form in options.formats:
            for mongo in dict.fromkeys([None, options.mongo or None]):
                compare(Path(folder), form, mongo, options.sizes)


if __name__ == "__main__":
    main()

"""The benchmarks still run, and verify their own work, at a size whose figures mean nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.compare.meter import BenchmarkError
from benchmarks.compare.real_pages import read_pages
from benchmarks.compare.workload import Workload

ROOT = Path(__file__).parents[2]


def benchmark(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.long
@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("noisy", "Pagebell ÷ bare loop"),
        ("real", "`check --all`"),
        pytest.param("data", "against the first check", marks=pytest.mark.browser),
        ("static", "| Pagebell |"),
        ("latency", "| Pagebell |"),
        ("alerts", "| Pagebell |"),
        pytest.param("fleet", "RabbitMQ", marks=pytest.mark.services),
        pytest.param("browser", "| Pagebell |", marks=pytest.mark.browser),
        pytest.param("million", "on disk", marks=pytest.mark.services),
        pytest.param("workers", "of linear", marks=pytest.mark.services),
        ("idle", "% of a core"),
        pytest.param("renders", "MB", marks=pytest.mark.browser),
        pytest.param("burst", "High priority", marks=pytest.mark.services),
    ],
)
def test_a_row_runs(row, says):
    assert says in benchmark("benchmarks.compare", row, "--no-peers", "--scale=0.003", "--passes=1")


def test_a_saved_page_is_edited_where_a_reader_sees_it(tmp_path):
    hidden = "<p hidden>The longest paragraph of all is not shown.</p>"
    (tmp_path / "a.html").write_text(f"<body><p>Short.</p>{hidden}<p>The ferry sails.</p></body>")
    (tmp_path / "b.html").write_text("No body.")
    [page] = read_pages(tmp_path)
    assert page.body(2, b"x").endswith(b"<p>The ferry sails. Edition 2. </p></body>")
    assert page.body(2, b"x") != page.body(2, b"y")


@pytest.mark.parametrize("found", [[], [9], [9, 19, 3]])
def test_a_missed_or_a_false_change_fails_the_run(found):
    work = Workload(site=None, folder=None, kind="noisy", tasks=20)
    work.require_found("a contender", [9, 19])
    with pytest.raises(BenchmarkError):
        work.require_found("a contender", found)


@pytest.mark.long
def test_the_rounds_of_a_site_are_measured():
    assert "| links | 40 | edited |" in benchmark("benchmarks.sites", "--sizes", "40", "--found-by", "links")


@pytest.mark.long
def test_the_query_of_changes_is_measured():
    assert "| a Chinese phrase |" in benchmark("benchmarks.changes", "--sizes", "2000")

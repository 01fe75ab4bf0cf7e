"""CPU time, peak memory and precision of `diff_lines` and `excerpt`, on hard pairs of 10 MB texts.

Run `python -m benchmarks.diff [NAME…]` from the repository's root. Each figure has its own process.
"""

import json
import random
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from pagebell_content.diff.compare import diff_lines
from pagebell_content.diff.excerpt import excerpt
from pagebell_content.summary.summarise import summarise

SIZE = 10_000_000
EDITS = 50
WORDS = "the harbour ferry leaves at noon on weekdays, weather permitting"
Pair = tuple[str, str]


def edited(parts: list[str], separator: str, edit: str = "EDITED", edits: int = EDITS) -> Pair:
    """Half of the edits replace a part, and half insert one."""
    new = parts.copy()
    for n, at in enumerate(sorted(random.Random(1).sample(range(len(parts)), edits), reverse=True)):
        new[at : at + n % 2] = [edit]
    return separator.join(parts), separator.join(new)


def drawn(choices: list[str], size: int = SIZE, seed: int = 0) -> list[str]:
    mean = sum(len(choice.encode()) + 1 for choice in choices) / len(choices)
    return random.Random(seed).choices(choices, k=int(size / mean))


def numbered(row: str = WORDS) -> list[str]:
    return [f"{n} {row}" for n in range(SIZE // (len(row) + 8))]


def shuffled() -> Pair:
    lines = numbered()
    return "\n".join(lines), "\n".join(random.Random(0).sample(lines, len(lines)))


def long_lines(seed: int) -> str:
    return "\n".join(f"{n}\n{' '.join(drawn(WORDS.split(), 99_000, seed + n))}" for n in range(100))


def records(size: int) -> list[str]:
    return [json.dumps({"id": n, "note": WORDS}) for n in range(size // 90)]


HAN = [chr(0x4E00 + n) for n in range(2_000)]
CASES: dict[str, Callable[[], Pair]] = {
    "distinct lines, 50 edits": lambda: edited(numbered(), "\n"),
    "10 lines repeated, 50 edits": lambda: edited(drawn([f"{n} {WORDS}" for n in range(10)]), "\n"),
    "one digit a line, 50 edits": lambda: edited(drawn(list("0123456789")), "\n"),
    "every line changed": lambda: ("\n".join(numbered()), "\n".join(numbered(f"{WORDS}!"))),
    "lines shuffled": shuffled,
    "repeated lines, unrelated": lambda: ("\n".join(drawn(HAN[:9])), "\n".join(drawn(HAN[:9], seed=1))),
    "one line, 1 edit": lambda: edited(drawn(WORDS.split()), " ", edits=1),
    "one line, 50 edits": lambda: edited(drawn(WORDS.split()), " "),
    "100 long lines, unrelated": lambda: (long_lines(0), long_lines(500)),
    "Chinese, one line, 50 edits": lambda: edited(drawn(HAN + ["。"] * 100, SIZE * 4 // 3), "", "改"),
    "the same, no punctuation": lambda: edited(drawn(HAN, SIZE * 4 // 3), "", "改"),
}
SUMMARIES: dict[str, tuple[str, Callable[[], Pair]]] = {
    "summary: items, all changed": ("items", CASES["every line changed"]),
    "summary: JSON of 3.9 MB": ("text", lambda: edited(records(3_900_000), "\n", '{"id": "new"}', 1)),
}


def measure(name: str) -> str:
    kind, make = SUMMARIES[name] if name in SUMMARIES else ("", CASES[name])
    old, new = make()
    start = time.process_time()
    if kind:
        change_summary = summarise(kind, old, new)
        found = f"{len(change_summary.points) + change_summary.omitted if change_summary else 0:,} points"
    else:
        diff = diff_lines(old, new)
        excerpt(diff, max_lines=200, max_span=200)
        found = f"{len(diff.added):,}"
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"| {name} | {seconds:.2f} s | {peak} MB | {found} |"


def main(wanted: list[str]) -> None:
    print("| texts | CPU | peak memory | lines added |\n" + "| --- " * 4 + "|")
    for name in (*CASES, *SUMMARIES):
        if not wanted or any(word in name for word in wanted):
            with ProcessPoolExecutor(1) as pool:
                print(pool.submit(measure, name).result(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

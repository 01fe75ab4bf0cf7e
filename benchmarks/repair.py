"""How often selector repair is right, silent or wrong: `python -m benchmarks.repair [--tuned]`."""

import argparse
import time
from collections import Counter, defaultdict

from pagebell_content.repair.proposal import propose
from tests.pagebell_content.repair.sites import HELD_OUT, TUNED
from tests.pagebell_content.repair.trials import page_of, trials, watching

VERDICTS = ("right", "nothing", "wrong")


def table(title, results, group):
    counts = defaultdict(Counter)
    for trial in results:
        counts[group(trial)][trial.verdict] += 1
    counts["all"] = sum(counts.values(), Counter())
    print(f"\n| {title} | {' | '.join(VERDICTS)} |\n| --- | --- | --- | --- |")
    for name, count in counts.items():
        print(f"| {name} | {' | '.join(str(count[verdict]) for verdict in VERDICTS)} |")


def cost(rows):
    def page(name):
        lines = "".join(f"<li><a href='/{n}'>Article {n}</a><b>${n}.99</b></li>" for n in range(rows))
        return page_of(f"<h1>Kettle</h1><p>Price: <b class={name}>$20</b></p><h2>More</h2><ul>{lines}</ul>")

    old, new = page("price"), page("cost")
    started = time.process_time()
    proposal = propose(old, new, watching(".price"))
    print(f"{len(new.body) / 1000:,.0f} KB: {time.process_time() - started:.2f} s of CPU, {proposal}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuned", action="store_true", help="the sites and seeds that it was developed on")
    sites, seeds = (TUNED, range(10)) if parser.parse_args().tuned else (HELD_OUT, range(1000, 1020))
    results = list(trials(sites, seeds))
    kept = [trial for trial in results if not trial.gone]
    table("redesign", kept, lambda trial: trial.change)
    table("watched text", kept, lambda trial: "drawn anew" if trial.new_text else "the same")
    table("site", kept, lambda trial: trial.site)
    table("element gone", [trial for trial in results if trial.gone], lambda trial: trial.change)
    print(*(trial for trial in results if trial.verdict == "wrong"), sep="\n")
    for rows in (2_000, 16_000):
        cost(rows)


if __name__ == "__main__":
    main()

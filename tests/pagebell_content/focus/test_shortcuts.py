"""Labelling a few lines, and ruling out a substitute by the texts, agree with reading whole pages."""

import random
import re

import pytest

from pagebell_content.focus import judgement, lines
from pagebell_content.focus.judgement import judge_change
from pagebell_content.focus.lines import LabelledText
from pagebell_content.substitutes.edits import is_mere_edit
from pagebell_content.substitutes.judgement import find_substitute
from tests.pagebell_content.focus.pages import LINKS, PROSE, site_page
from tests.pagebell_content.focus.test_judgement import CONTENT, FURNITURE, MAIN, PLAIN, versions
from tests.pagebell_content.text.pages import URL

WORDS = ["apples", "pears", "Boats", "Moorings", "", "|", "12", "404", "$19", "9am - 5pm", "Page not found"]
PARTS = [
    *(each.replace(MAIN, "").replace(PLAIN, "") for each in (*CONTENT.values(), *(m for _, m in FURNITURE))),
    "<p>@</p>",
    "<h2>@</h2>",
    "<p>The fee for a mooring of @ metres is due in May of each year.</p>",
    "<pre>@\n@</pre>",
    "<table><tr><td>@<td><s>@</s></table>",
    "<footer><input type=submit value='@'><img alt='@'><i title='@'></i></footer>",
    f"<footer>{LINKS}<div class=notice>@</div><form><p role=alert>@</p></form></footer>",
    "<p>@<span class=share><a href=/s>@</a></span></p>",
]
PARTS = [each for each in PARTS if "<div>" * 100 not in each and "\ufdd0" not in each]


def edited_pages(seed):
    """Return a random page, and the same page with a word replaced or with a part added or removed."""
    pick = random.Random(seed)

    def filled(part):
        return re.sub("@", lambda _: pick.choice(WORDS), part)

    parts = [*pick.choices(PARTS, k=5), pick.choice([MAIN, PLAIN, PROSE])]
    pick.shuffle(parts)
    old = list(map(filled, parts))
    new, place = old.copy(), pick.randrange(len(old))
    new[place] = pick.choice([filled(parts[place])] * 3 + [new[place] + filled(pick.choice(PARTS)), "<hr>"])
    return versions("".join(old) + "<p>End", "".join(new) + "<p>End")


def test_a_line_that_is_looked_up_has_the_label_that_tracing_gives_it():
    for seed in range(300):
        version, _, *rest = edited_pages(seed)
        traced, looked_up = LabelledText(version, *rest).labels, LabelledText(version, *rest)
        assert [looked_up.label(n).region for n in range(len(traced))] == [each.region for each in traced], (
            seed
        )


def test_a_small_change_has_the_verdict_and_all_the_content_that_whole_pages_give(monkeypatch):
    cases = [case for case in map(edited_pages, range(600)) if case[0].text != case[1].text]
    quick = [judge_change(*case, "verdict") for case in cases]
    monkeypatch.setattr(judgement, "FEW_LINES", 0)
    for case, found in zip(cases, quick, strict=True):
        whole = judge_change(*case)
        assert bool(found.why_minor) == bool(whole.why_minor)
        # Whole pages may also give a line that both have, as removed and added.
        added, removed = set(whole.content.added), set(whole.content.removed)
        assert added - removed <= set(found.content.added) <= added
        assert removed - added <= set(found.content.removed)
    assert 50 < sum(bool(each.why_minor) for each in quick) < len(cases) - 50


@pytest.mark.parametrize(
    ("edit", "purpose", "pages"),
    [
        ({"content": "Free."}, "verdict", 1),
        ({"footer": "Legal"}, "summary", 1),
        ({"footer": "Legal"}, "hold", 2),
    ],
)
def test_a_rewritten_line_is_judged_without_tracing_a_page(monkeypatch, edit, purpose, pages):
    parsed, parse = [], lines.labelled_page
    monkeypatch.setattr(lines, "labelled_page", lambda *arguments: parsed.append(1) or parse(*arguments))
    monkeypatch.setattr(lines.LabelledPage, "labels", None)
    found = judge_change(*versions(site_page(), site_page(**edit)), purpose)
    assert (bool(found.why_minor), len(parsed)) == ("footer" in edit, pages)
    assert found.outline.is_heading("Fees") == ("content" in edit)


def test_a_mere_edit_is_never_a_substitute():
    edits = [(old, new) for old, new, *_ in map(edited_pages, range(600)) if old.text != new.text]
    mere = [(old, new) for old, new in edits if is_mere_edit(old.text, new.text, True)]
    assert len(mere) > 50
    assert not any(find_substitute(new.page, URL, old.page) for old, new in mere)


@pytest.mark.parametrize(
    ("old", "new", "is_whole_page", "is_mere"),
    [
        ("Menu\nEdition 7", "Menu\nEdition 8", True, True),
        ("Menu\nEdition 7", "Menu\nEdition 8", False, False),
        ("Menu\nStatus 200", "Menu\nStatus 503", True, False),
        ("Menu\n" * 500 + "Open", "Menu\n" * 500 + "Error", True, False),
    ],
)
def test_what_a_mere_edit_is(old, new, is_whole_page, is_mere):
    assert is_mere_edit(old, new, is_whole_page) == is_mere

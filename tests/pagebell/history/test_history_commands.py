"""`changes`, `text` and `diff`, the client's methods for them, and choosing tasks, on both stores."""

from datetime import timedelta
from pathlib import Path

from pagebell import Client
from pagebell_content.hashing import sha256
from tests.pagebell_content.text.pdf import pdf

LATIN = "<p>Café \x1b[2J</p>".encode("latin-1")


def three_texts(cli, site):
    site.serve("/old", "", status=301, headers={"Location": "/terms"})
    site.serve("/terms", LATIN, content_type="text/html; charset=iso-8859-1")
    cli("add", site.url("/old"), "--name", "terms", "--tag", "law", "--engine", "http")
    for text in ("Free shipping", "No refunds"):
        site.serve("/terms", f"<p>{text}</p>")
        cli("check", "terms")
    return [row["finishTime"] for row in cli.json("history", "terms")]


def test_changes_as_json_text_and_markdown(cli, site):
    times = three_texts(cli, site)
    newest, _ = cli.json("changes", "--since", "today")
    assert newest["diff"] == {"added": ["No refunds"], "removed": ["Free shipping"]}
    assert newest["task"].items() >= {"alias": "terms", "pageURL": site.url("/old")}.items()
    assert [each["sequence"] for each in cli.json("changes", "--until", times[1])] == [2]
    assert [each["sequence"] for each in cli.json("changes", "--limit", 1)] == [3]
    assert cli.json("changes", "--only-minor") == []
    text = cli("changes", "--search", "SHIPPING").out
    assert text.index("the words went") < text.index("the words came")
    assert "```diff\n- Free shipping\n+ No refunds\n```" in cli("changes", "--format", "markdown").out
    assert "--since: 'soon' is not a time" in cli("changes", "--since", "soon", expect=1).err


def test_text_original_and_diff_by_date(cli, site):
    times = three_texts(cli, site)
    assert cli("text", site.url("/old"), "--at", times[1]).out == "Free shipping\n"
    said = cli("text", "terms", "--at", times[0], "--original", "--output", "page.html").err
    assert Path("page.html").read_bytes() == LATIN
    assert all(fact in said for fact in (site.url("/terms"), times[0], sha256(LATIN)))
    assert cli("text", "terms", "--original").out == "<p>No refunds</p>"
    assert "\x1b" not in cli("text", "terms", "--at", times[0]).out
    assert cli.json("diff", "terms", "--from", times[0], "--to", times[1])["diff"]["added"] == [
        "Free shipping"
    ]
    printed = cli("changes", "--limit", 1).out[:19]
    assert cli("text", "terms", "--at", printed).out == "No refunds\n"
    assert "no difference" in cli("diff", "terms", "--since", times[2]).out


def test_the_original_of_a_pdf_is_its_bytes(cli, site):
    site.serve("/fees", document := pdf("Fees are 10 euros"), content_type="application/pdf")
    cli("add", site.url("/fees"), "--name", "fees")
    about = cli.json("text", "fees", "--original", "--output", "fees.pdf")
    assert (about["text"], about["original"]["sha256"]) == ("Fees are 10 euros", sha256(document))
    assert Path("fees.pdf").read_bytes() == document


def test_the_client_asks_the_same(cli, site):
    times = three_texts(cli, site)
    with Client() as bell:
        found = bell.changes(tag="law", search="shipping", since=timedelta(days=1))
        assert [(each.name, each.match) for each in found] == [("terms", "added"), ("terms", "removed")]
        assert bell.changes(site.url("/old"), limit=1)[0].added == ("No refunds",)
        first = bell.text("terms", at=found[0].check.finish_time - timedelta(milliseconds=1))
        assert (first.original, first.url) == (LATIN, site.url("/terms"))
        assert bell.diff("terms", since=times[1]).removed == ("Free shipping",)


def tasks(path, *names, **fields):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    more = "".join(f", {name}: {value}" for name, value in fields.items())
    lines = [f"- {{pageURL: 'http://a.example/{name}', extra: {{alias: {name}}}{more}}}\n" for name in names]
    Path(path).write_text("".join(lines))


def stored(cli, field="_id"):
    return {task["extra"]["alias"]: task.get(field) for task in cli.json("list")}


def test_a_tag_chooses_tasks_unless_an_id_is_given(cli):
    tasks("tagged.yaml", "a", "b", tags="[t]")
    tasks("other.yaml", "c")
    cli("apply", "tagged.yaml", "other.yaml")
    cli("pause", "--tag", "t")
    assert stored(cli, "paused") == {"a": True, "b": True, "c": None}
    cli("resume", "--tag", "t")
    assert len(cli.json("edit", "--tag", "t", "--every", "5m")) == 2
    assert stored(cli, "every") == {"a": "5m", "b": "5m", "c": None}
    assert not any(stored(cli, "paused").values())
    cli("edit", "a.example/a", "--tag", "u")
    assert [task["extra"]["alias"] for task in cli.json("export", "-", "--tag", "t")] == ["b"]
    for wrong in (
        ["pause"],
        ["pause", "--tag", ""],
        ["pause", "a", "--tag", "t"],
        ["export", "-", "--tag", "x"],
    ):
        cli(*wrong, expect=1)
    assert "one task" in cli("edit", "--tag", "t", "--name", "x", expect=1).err


def test_an_address_that_two_tasks_have_names_neither(cli):
    Path("tasks.yaml").write_text(
        "".join(f"- {{pageURL: 'http://a.example/', cssSelector: {s}}}\n" for s in "pb")
    )
    cli("apply", "tasks.yaml")
    assert "ambiguous" in cli("remove", "http://a.example/", expect=1).err
    for other in ("http://a.example/other", "a.example?other", "https://a.example/", "http://a.example:81/"):
        assert "no task" in cli("remove", other, expect=1).err


def test_a_folder_is_one_plan_in_which_tasks_move_and_files_go(cli):
    tasks("all/one.yaml", "a", "b")
    tasks("all/below/two.yml", "c")
    tasks("all/.hidden/three.yaml", "x")
    tasks("apart.yaml", "d")
    Path("all/README.md").write_text("Tasks")
    cli("apply", "all", "apart.yaml", "all/one.yaml")
    ids = stored(cli)
    assert sorted(ids) == ["a", "b", "c", "d"]
    tasks("all/one.yaml", "a")
    tasks("all/below/two.yml", "b", "c")
    cli("apply", "all", "--prune")
    cli("apply", "all/one.yaml", "--prune")
    assert stored(cli) == ids
    Path("all/below/two.yml").unlink()
    assert len(cli.json("apply", "all")["strays"]) == 2
    cli("apply", "all", "--prune")
    assert sorted(stored(cli)) == ["a", "d"]


def test_one_wrong_file_is_named_and_stops_all(cli):
    tasks("all/good.yaml", "a")
    tasks("all/wrong.yaml", "b", every="never")
    assert "all/wrong.yaml, " in cli("apply", "all", expect=1).err
    Path("empty").mkdir()
    assert "holds no file" in cli("apply", "empty", "--prune", expect=1).err
    assert cli.json("list") == []


def test_minor_adds_the_minor_changes_to_the_others(cli, site):
    def serve(menu, text):
        site.serve("/", f"<nav><a href='/a'>{menu}</a></nav><main><p>{text} all our customers.</p></main>")

    serve("Home", "Welcome to")
    cli("add", site.url("/"), "--name", "page", "--engine", "http")
    for menu, text in (("Start", "Welcome to"), ("Start", "Goodbye to")):
        serve(menu, text)
        cli("check", "page")
    for flags, minor in [((), [False]), (("--minor",), [False, True]), (("--only-minor",), [True])]:
        assert [each["minor"] for each in cli.json("changes", *flags)] == minor
        assert [each["minor"] for each in cli.json("changes", "--task", "page", *flags)] == minor

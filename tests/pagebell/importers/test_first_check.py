"""The first check after an import from another monitor, through the command line."""

import json

import pytest

from tests.pagebell.importers.reading import zipped

UUID = "0a1b2c3d-0000-4000-8000-000000000001"


def backup(site, **watch):
    settings = {"settings": {"application": {}, "requests": {}}, "app_guid": "x"}
    watch = {"uuid": UUID, "url": site.url(), "title": "n", **watch}
    return {"url-watches.json": json.dumps(settings | {"watching": {UUID: watch}})}


@pytest.mark.parametrize("with_history", [False, True])
@pytest.mark.parametrize(
    "edit", [(), ("--word", "sale"), ("--when", "below=100")], ids=["trigger", "word", "number"]
)
def test_it_sets_the_baseline_and_alerts_nobody_and_the_next_news_alerts(
    cli, site, tmp_path, edit, with_history
):
    members = backup(site) if edit else backup(site, trigger_text=["sale"])
    if with_history:
        members |= {f"{UUID}/history.txt": "1700000000,a.txt\n", f"{UUID}/a.txt": "Long ago"}
    (tmp_path / "backup").write_bytes(zipped(members))
    cli.set(notify=site.url("/hook"))
    site.serve("/hook", "")
    assert cli.json("import", "backup")["snapshots"] == with_history
    assert site.requests() == []
    if edit:
        cli("edit", "n", *edit)

    def check(text):
        site.serve("/", f"<p>{text}</p>")
        [row] = cli.json("check", "n")
        return row["verdict"], len(site.requests("/hook"))

    site.serve("/", "", status=503)
    cli("check", "n", expect=2)
    assert check("sale 50") == ("baseline", 0)
    assert check("sale 50") == ("unchanged", 0)
    assert check("usual 200") == ("changed", 0)
    assert check("sale 40") == ("changed", 1)


def test_a_word_of_ones_own_task_alerts_at_once(cli, site, tmp_path):
    site.serve("/", "sale")
    site.serve("/hook", "")
    (tmp_path / "tasks").write_text(f"URL,Word,Notify\n{site.url()},sale,{site.url('/hook')}")
    cli("import", "tasks")
    cli("check", "--all")
    assert len(site.requests("/hook")) == 1

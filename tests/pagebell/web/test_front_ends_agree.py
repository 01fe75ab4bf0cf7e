"""The command line, the client, the API and the dashboard leave the same document after the same edit."""

import asyncio
import json
import random

import pytest
import yaml

import pagebell
from pagebell.operations.tasks.editing import add_task, load_task
from pagebell.web.editing.form import TaskForm
from tests.support.web import sqlite_only

CHOICES = {
    "every": ["5m", "2h"],
    "cronSyntax": ["0 9 * * *", "@daily"],
    "tags": [["a"], ["b", "c"]],
    "priority": ["high", "low"],
    "extra.alias": ["one", "two"],
    "extra.minLength": [1, 5],
    "visual.tolerance": [5, "2%"],
    "visual.mask": [".clock", ["#a", "#b"]],
    "price.currency": ["EUR", "USD"],
    "other.note.text": ["x", "y"],
}
STARTS = [{}, {"visual": True}, {"price": True, "every": "1h"}, {"cronSyntax": "@weekly", "tags": "z"}]
CONTROLS = {"every": "schedule", "cronSyntax": "schedule", "tags": "tags", "extra.alias": "alias"}


def value_at(fields, name):
    for part in name.split("."):
        fields = fields.get(part) if isinstance(fields, dict) else None
    return fields


def put(fields, name, value):
    *parents, last = name.split(".")
    for part in parents:
        if not isinstance(fields.get(part), dict):
            fields[part] = {}
        fields = fields[part]
    fields[last] = value
    return fields


def random_edit(rng, fields):
    edit = {}
    for name in rng.sample(sorted(CHOICES), 3):
        removes = value_at(fields, name) is not None and rng.random() < 0.5
        edit[name] = None if removes else rng.choice(CHOICES[name])
    if "every" in edit:
        edit.pop("cronSyntax", None)
    return edit


def as_flags(edit):
    for name, value in edit.items():
        yield from ("--unset", name) if value is None else ("--set", f"{name}={json.dumps(value)}")


def as_merge_patch(edit):
    patch = {}
    for name, value in edit.items():
        put(patch, name, value)
    return patch


def as_form(edit, fields):
    shown = TaskForm.of(fields).shown
    posted, more = {"shown": json.dumps(shown)}, yaml.safe_load(shown["more"]) or {}
    for name, value in edit.items():
        if name in CONTROLS:
            posted[CONTROLS[name]] = ", ".join(value) if isinstance(value, list) else value or ""
        else:
            section = put(more, name, value)
            if value is None:
                del section[name.rpartition(".")[2]]
    return posted | {"more": yaml.safe_dump(more)}


def comparable(fields):
    """The dashboard drops an `extra` that it has emptied, which means the same."""
    return {"extra": {}} | {name: fields[name] for name in fields.keys() - {"_id", "createdTime"}}


@sqlite_only
@pytest.mark.parametrize("seed", range(8))
async def test_the_same_edits_give_the_same_document(web, cli, seed):
    rng = random.Random(seed)
    fields = {"pageURL": "https://shop.example/", **STARTS[seed % len(STARTS)]}
    with pagebell.Client() as client:
        for task_id in ("cli", "client"):
            client.add(fields["pageURL"], fields={"_id": task_id, **fields})
        for task_id in ("api", "dashboard"):
            await add_task(web.context, {"_id": task_id, **fields})
        for _ in range(6):
            edit = random_edit(rng, fields)
            form = as_form(edit, fields)
            assert (await web.client.post("/tasks/dashboard/edit", data=form)).status_code == 303
            others = {
                "cli": await asyncio.to_thread(cli.json, "edit", "cli", *as_flags(edit)),
                "client": client.edit("client", fields=as_merge_patch(edit)).fields,
                "api": (await web.client.patch("/api/v1/tasks/api", json=as_merge_patch(edit))).json(),
            }
            fields = (await load_task(web.context, "dashboard")).fields
            assert {name: value_at(fields, name) for name in edit} == edit
            assert not {"every", "cronSyntax"} <= fields.keys()
            for name, document in others.items():
                assert comparable(document) == comparable(fields), (name, edit)


def test_an_emptied_extra_among_the_other_fields_keeps_the_name():
    fields = {"pageURL": "https://shop.example/", "extra": {"alias": "Shop", "minLength": 5}}
    assert TaskForm.of(fields).with_values(more="extra:").applied_to(fields)["extra"] == {"alias": "Shop"}

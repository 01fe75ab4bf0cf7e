"""A watched page that changes once, through the command line."""

import html
import json
from pathlib import Path


def import_task(cli, site, expect=0, **fields):
    task = {"_id": "shop", "pageURL": site.url("/page"), "engine": "http", "extra": {"alias": "Shop"}}
    Path("task.json").write_text(json.dumps([task | fields]))
    return cli("import", "task.json", expect=expect)


def change(cli, site, new, old="Price: 499", expect=0, **fields):
    import_task(cli, site, **fields)
    for text, code in ((old, 0), (new, expect)):
        site.serve("/page", "".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n")))
        outcome = cli("check", "shop", expect=code)
    return outcome


def host(site):
    return f"{site.host}:{site.port}"

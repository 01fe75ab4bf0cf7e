"""The examples of docs/files.md and docs/python.md, run against a site on loopback."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.site import Response

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language, site):
    text = re.sub(r"https://example\.(com|org)/", site.url(), (DOCS / page).read_text(encoding="utf-8"))
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def test_the_commands_for_files(cli, site):
    [tasks] = blocks("files.md", "yaml", site)
    Path("tasks.yaml").write_text(tasks, encoding="utf-8")
    for line in "".join(blocks("files.md", "sh", site)).splitlines():
        outcome = cli(*shlex.split(line.partition(" > ")[0], comments=True)[1:])
    assert outcome.out == "Restored 2 tasks.\nThe store had 2 of the tasks already.\n"
    assert "Nothing to change: 2 tasks" in cli("apply", "all.yaml").out


def test_the_python_script(cli, site):
    texts = iter(["cook", "pilot"])
    site.handle("/jobs", lambda _: Response(f"<main>{next(texts)}</main>"))
    script = "\n".join(blocks("python.md", "python", site))
    done = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    first, change, error = done.stdout.splitlines()
    assert (first, change[11:]) == ("baseline cook", "('pilot',) ('cook',)")
    assert error.startswith("every: 'often' is not a duration")
    assert cli.json("list") == []

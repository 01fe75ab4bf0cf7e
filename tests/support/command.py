"""Runs `pagebell` commands in the test's own process, which is much quicker than starting one."""

from pagebell.cli.main import run
from tests.support.deployment import Outcome


class Command:
    def __init__(self, folder, monkeypatch, capsys):
        self._monkeypatch = monkeypatch
        self._capsys = capsys
        monkeypatch.chdir(folder)
        # Each check would wait for more results to fill the saver's batch, and then for the next poll.
        monkeypatch.setattr("result_saver.service.GATHER_SECONDS", 0.01)
        monkeypatch.setattr("pagebell.operations.checks.requests.POLL_SECONDS", 0.01)
        self.set(home=folder / "home", browser="none", site_rate=0)

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"PAGEBELL_{name.upper()}", str(value))

    def __call__(self, *arguments, expect=0):
        self._capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        outcome = Outcome(code, *self._capsys.readouterr())
        assert expect in (None, code), outcome
        return outcome

    def json(self, *arguments, expect=0):
        return self(*arguments, "--json", expect=expect).json()

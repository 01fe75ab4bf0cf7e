"""The browser's fields of a task, and the logins that a worker remembers. No browser runs here."""

import pytest

from browser_worker.browser import login as sessions
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.definition import Definition
from tests.browser_worker.rendering import definition_of

URL = "https://example.com/"
LOGIN = {"url": URL, "steps": [{"fill": "#password", "value": "hunter2"}], "loggedIn": "#account"}


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"steps": [{"click": "a"}], "mode": "simp"}, 'steps would not run in mode "simp"'),
        ({"login": LOGIN, "mode": None}, 'login would not run in mode "simp"'),
        ({"visibleOnly": True, "engine": "http"}, "visibleOnly needs the browser"),
        (
            {"steps": [{"click": "a"}, {"clik": "a"}]},
            "steps: step 2: it names no action; did you mean click?",
        ),
        ({"steps": ["fill hunter2"]}, "step 1: write it as an object"),
        ({"steps": [{"click": "a", "hover": "a"}]}, "it has both click and hover"),
        ({"steps": [{"click": "a", "value": "hunter2"}]}, "click takes no 'value'"),
        ({"steps": [{"fill": "a", "value": ["hunter2"]}]}, '"value" needs a text'),
        ({"steps": [{"click": "a["}]}, "step 1: 'a['"),
        ({"steps": [{"goto": "file:///none"}]}, "is not a web address"),
        ({"steps": [{"wait": 500}]}, "'500' is not a duration"),
        ({"steps": [{"wait": "2m"}]}, "use a time from 1ms to 60s"),
        ({"steps": [{"wait": "60s"}] * 2}, "the waits use up the 2m"),
        ({"steps": [{"click": "a"}] * 51}, "the limit is 50"),
        ({"login": "ann:hunter2"}, "login: write it as an object"),
        ({"login": LOGIN | {"loggedIn": ""}}, "login.loggedIn is required"),
    ],
)
def test_a_mistake_is_one_sentence_without_the_password(fields, sentence):
    with pytest.raises(InvalidInputError) as caught:
        definition_of(URL, **fields)
    assert sentence in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_steps_and_a_login_survive_the_bus():
    definition = definition_of(URL, login=LOGIN, steps=[{"press": "Enter", "on": "#q"}, {"wait": "1s"}])
    assert Definition.unpack(definition.pack()) == definition


def test_other_steps_start_a_new_baseline_and_more_time_does_not():
    def source(*steps):
        return definition_of(URL, steps=steps).source

    assert source({"click": "a"}) == source({"wait": "1s"}, {"click": "a", "timeout": "20s"})
    assert source({"click": "a"}) != source({"click": "b"})
    assert definition_of(URL, visibleOnly=True).source != definition_of(URL).source


def test_only_steps_that_act_have_effects():
    assert not definition_of(URL, steps=[{"scroll": "bottom"}, {"wait": "a"}]).has_effects
    assert definition_of(URL, steps=[{"click": "a"}]).has_effects
    assert definition_of(URL, login=LOGIN).has_effects


def test_a_worker_forgets_the_login_that_it_used_longest_ago(monkeypatch):
    monkeypatch.setattr(sessions, "MAX_SESSIONS", 2)
    kept = sessions.LoginSessionCache()
    first, second = kept.of("a", "login"), kept.of("b", "login")
    kept.of("a", "login")
    kept.of("c", "login")
    assert kept.of("a", "login") is first
    assert kept.of("b", "login") is not second

"""The button that tests the language model, with a stand-in for its server."""

import pytest

from tests.pagebell.model.stand_in import ModelServer, judged
from tests.pagebell.settings.test_settings_pages import post, text_of
from tests.support.site import Response
from tests.support.web import sqlite_only

pytestmark = sqlite_only


@pytest.mark.parametrize(
    ("answer", "path", "said"),
    [
        (lambda request: judged(request, relevant=True), "/settings", "judged a sample change correctly"),
        (lambda request: judged(request, relevant=False), "/settings/model", "misjudged"),
        (lambda request: Response("sk-secret", status=401), "/settings/model", "answered HTTP 401"),
    ],
)
async def test_the_page_says_how_the_model_answered(web, site, answer, path, said):
    model = ModelServer(site)
    model.answer = answer
    await post(web, "model", model.settings)
    assert model.requests == []
    response = await post(web, "model", model.settings | {"model_key": "", "test": ""})
    assert (response.url.path, len(model.requests)) == (path, 1)
    assert said in text_of(response, "body")
    assert "sk-secret" not in response.text

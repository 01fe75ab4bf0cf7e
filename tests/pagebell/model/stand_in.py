"""A stand-in for an OpenAI-compatible server. It finds a change about a wording if the diff has its words."""

import json
import re
import threading

from tests.support.site import Response

PATH = "/v1/chat/completions"


def completion(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return Response(
        json.dumps({"choices": [{"message": {"content": text}}]}), content_type="application/json"
    )


def shown(request):
    return json.loads(request.json()["messages"][1]["content"])


def judged(request, **overrides):
    diff, instructions = shown(request), request.json()["messages"][0]["content"]
    lines = diff["added"] + diff["removed"]
    answer = {"quote": lines[0], "summary": f"Now says {lines[0]}"}
    for end, wording in re.findall(r'"relevant(_\d+|)" \(boolean\): .* about "(.*)"', instructions):
        hit = next((line for line in lines if wording in line), None)
        answer[f"quote{end}"], answer[f"relevant{end}"] = hit or lines[0], hit is not None
        answer[f"reason{end}"] = f"It {'names' if hit else 'lacks'} {wording}."
    return completion(answer | overrides)


class ModelServer:
    def __init__(self, server):
        self.server = server
        self.answer = judged
        self.released = threading.Event()
        self.settings = {"model_url": server.url("/v1"), "model": "small", "model_key": "sk-secret"}
        server.handle(PATH, lambda request: self.answer(request))

    @property
    def requests(self):
        return self.server.requests(PATH)

    def hang_on(self, word):
        """Answer a diff that has this word only once `released` is set."""

        def answer(request):
            if word in json.dumps(shown(request)):
                self.released.wait(60)
            return judged(request)

        self.answer = answer

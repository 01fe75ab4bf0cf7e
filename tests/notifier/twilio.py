"""A stand-in for the Calls resource of Twilio's API."""

import base64
import json
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from tests.support.site import Response

ACCOUNT = "AC" + "0" * 32
TOKEN = "twiliohushhush"
CALLER = "+15005550006"
CALLS = f"/2010-04-01/Accounts/{ACCOUNT}/Calls.json"


def refusal(status, code, message, headers=None):
    body = json.dumps({"status": status, "code": code, "message": message})
    return Response(body, status, "application/json", headers)


class Twilio:
    def __init__(self, site):
        self.calls = []
        self.settings = {
            "twilio_account": ACCOUNT,
            "twilio_token": TOKEN,
            "twilio_from": CALLER,
            "twilio_url": site.url(),
        }
        site.handle(CALLS, self._create)

    def _create(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if (
            request.headers["Authorization"]
            != f"Basic {base64.b64encode(f'{ACCOUNT}:{TOKEN}'.encode()).decode()}"
        ):
            return refusal(401, 20003, "Authenticate")
        if form["From"] != CALLER:
            return refusal(400, 21210, "'From' phone number not verified")
        if len(form["Twiml"]) > 4000:
            return refusal(400, 32018, "Twiml size exceeded maximum allowed value")
        self.calls.append((form["To"], ElementTree.fromstring(form["Twiml"])))
        return Response('{"sid": "CA1", "status": "queued"}', 201, "application/json")

"""Write down a rendering's requests and the hashes of their answers."""

import re
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from browser_worker.network.request import PreparedRequest
from browser_worker.page_reads import FrameReads
from browser_worker.recheck.answers import answer_digest, digest_of
from browser_worker.recheck.encryption import RequestCipher
from browser_worker.recheck.templates import SEPARATOR, TemplateWriter
from browser_worker.recheck.tokens import SplitDocument
from browser_worker.resources import Resource
from pagebell_core.records.check import LoggedRequest, RequestLog, Validators

MAX_REQUESTS = 32
MAX_LOG_BYTES = 16 * 1024

# The worker writes these anew for each request, and a browser's hints say nothing that a page has chosen.
_NOT_LOGGED = ("user-agent", "referer", "origin", "cookie", "host", "content-length", "accept-encoding")
_BROWSERS_OWN = ("sec-", "proxy-", "if-", "upgrade-", "connection")
_UNFIT = re.compile(f"[{SEPARATOR}\ufffd\ud800-\udfff]")


class RequestRecorder(Struct, frozen=True):
    request: PreparedRequest
    scrub: Callable[[str], str]
    document: SplitDocument
    reads: Sequence[FrameReads]
    headers_read: tuple[str, ...]

    def record(self, resources: Sequence[Resource], asides: Collection[int]) -> RequestLog | None:
        """Return the log, or None if it would be too large, show a secret or contradict itself.

        `asides` are the keys of the scripts that may be left out once they are found to differ each time.
        """
        drawn = {value.value for frame in self.reads for value in frame.values}
        received = [self.document.fixed, *(each.body for each in resources if each.body)]
        writer = TemplateWriter(self.document.tokens, self.reads[0].began, drawn, received)
        cipher = RequestCipher(self.request, self.document.fixed)
        logged: list[LoggedRequest] = []
        for resource in resources:
            if (parts := self._parts_of(resource)) is None:
                return None
            target, headers = cipher.encrypt(writer.template(*parts))
            new = LoggedRequest(
                target=target,
                headers=headers,
                answer=Validators(body_hash=self._digest_of(resource)),
                method=resource.method,
                aside=resource.key if resource.key in asides else 0,
            )
            earlier = [each for each in logged if replace(each, answer=new.answer) == new]
            # Any request in between may have chosen a shop or opened a session.
            if not earlier or earlier[-1] is not logged[-1]:
                logged.append(new)
            if any(each.answer != new.answer for each in earlier) or len(logged) > MAX_REQUESTS:
                return None
        agents = (self._sent_headers(each).get("user-agent") for each in resources)
        log = RequestLog(
            document=digest_of(self.document.fixed),
            requests=tuple(logged),
            token_gaps=self.document.gaps,
            token_marks=self.document.marks,
            headers_read=self.headers_read,
            user_agent=next(filter(None, agents), ""),
        )
        written = log.to_json()
        return log if len(written) <= MAX_LOG_BYTES and self.scrub(written) == written else None

    def _parts_of(self, resource: Resource) -> tuple[str, str, str] | None:
        """Return the request's address, body and headers, or None if they are no text that fits a log."""
        url, body = resource.url.partition("#")[0], (resource.sent_body or b"").decode(errors="replace")
        headers = "\n".join(
            f"{name}: {value}"
            for name, value in sorted(self._sent_headers(resource).items())
            if name not in _NOT_LOGGED and not name.startswith(_BROWSERS_OWN)
        )
        # Chromium reports the user of the task's address with each request that is relative to it.
        url = str(URL(url, encoded=True).with_user(None)) if "@" in url else url
        whole = url + body + headers
        return None if len(whole) > MAX_LOG_BYTES or _UNFIT.search(whole) else (url, body, headers)

    def _digest_of(self, resource: Resource) -> str:
        return answer_digest(
            resource.status, resource.headers, resource.body or b"", resource.redirected_to, self.headers_read
        )

    def _sent_headers(self, resource: Resource) -> dict[str, str]:
        """Leave out the task's own headers, which every check has anyway."""
        is_own = self.request.is_own_origin(URL(resource.url, encoded=True))
        return {
            name: value
            for name, value in resource.sent_headers.items()
            if not (is_own and name in self.request.headers and name != "content-type")
        }

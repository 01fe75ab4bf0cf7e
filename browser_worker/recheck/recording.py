"""Write down a rendering's requests and the hashes of their answers, without any credential."""

from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Sequence
from functools import partial

from msgspec import Struct
from yarl import URL

from browser_worker.network.request import MIN_LITERAL_LENGTH, PreparedRequest
from browser_worker.page_reads import FrameReads
from browser_worker.recheck.answers import answer_digest, digest_of
from browser_worker.recheck.templates import RequestContext, UnstorableError
from browser_worker.recheck.tokens import SplitDocument
from browser_worker.resources import Resource
from pagebell_core.records.check import LoggedRequest, RequestLog, Validators

MAX_REQUESTS = 32
MAX_LOG_BYTES = 16 * 1024

# The worker writes these anew for each request, and a browser's hints say nothing that a page has chosen.
_NOT_LOGGED = ("user-agent", "referer", "origin", "cookie", "host", "content-length", "accept-encoding")
_BROWSERS_OWN = ("sec-", "proxy-", "if-", "upgrade-", "connection")


class RequestRecorder(Struct, frozen=True):
    request: PreparedRequest
    scrub: Callable[[str], str]
    document: SplitDocument
    reads: Sequence[FrameReads]
    headers_read: tuple[str, ...]

    def record(self, resources: Sequence[Resource], asides: Collection[int]) -> RequestLog | None:
        """Return the log, or None if it would be too large, hold a credential or contradict itself.

        `asides` are the keys of the scripts that may be left out once they are found to differ each time.
        """
        bodies = {0: self.document.fixed}
        drawn = {value.value for frame in self.reads for value in frame.values}
        values = (each.partition("=")[2] for frame in self.reads for each in frame.cookies)
        cookies = [each for each in values if len(each) >= MIN_LITERAL_LENGTH]
        context = RequestContext(self.document.tokens, bodies)
        template = partial(context.template, began=self.reads[0].began, drawn=drawn, cookies=cookies)
        logged: list[LoggedRequest] = []
        for resource in resources:
            # The long words in the address of a file are hashes, and no keys.
            may_hold_keys = resource.kind in ("data", "frame")
            try:
                new = self._logged(
                    resource, partial(template, may_hold_keys=may_hold_keys), resource.key in asides
                )
            except (UnstorableError, UnicodeError):
                return None
            earlier = [
                each for each in logged if (each.method, each.templates) == (new.method, new.templates)
            ]
            # Any request in between may have chosen a shop or opened a session.
            if not earlier or earlier[-1] is not logged[-1]:
                logged.append(new)
            if any(each.answer != new.answer for each in earlier) or len(logged) > MAX_REQUESTS:
                return None
            bodies.setdefault(len(logged), (resource.body or b"").removeprefix(BOM_UTF8))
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

    def _logged(self, resource: Resource, template: Callable[[str], str], is_aside: bool) -> LoggedRequest:
        url, body = resource.url.partition("#")[0], (resource.sent_body or b"").decode()
        headers = sorted(
            f"{name}: {value}"
            for name, value in self._sent_headers(resource).items()
            if name not in _NOT_LOGGED and not name.startswith(_BROWSERS_OWN)
        )
        # Chromium reports the user of the task's address with each request that is relative to it.
        url = str(URL(url, encoded=True).with_user(None)) if "@" in url else url
        if any(self.scrub(each) != each for each in (url, body, *headers)):
            raise UnstorableError
        digest = answer_digest(
            resource.status, resource.headers, resource.body or b"", resource.redirected_to, self.headers_read
        )
        return LoggedRequest(
            url=template(url),
            answer=Validators(body_hash=digest),
            method=resource.method,
            headers=tuple(map(template, headers)),
            body=template(body),
            aside=resource.key if is_aside else 0,
        )

    def _sent_headers(self, resource: Resource) -> dict[str, str]:
        """Leave out the task's own headers, which every check has anyway."""
        is_own = self.request.is_own_origin(URL(resource.url, encoded=True))
        return {
            name: value
            for name, value in resource.sent_headers.items()
            if not (is_own and name in self.request.headers and name != "content-type")
        }

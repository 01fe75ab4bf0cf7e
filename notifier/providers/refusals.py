"""Decide whether a refusal is the target's trouble, the message's fault or a passing one, and quote it."""

import html
import json
import math
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from pagebell_core.clock import system_clock
from pagebell_core.errors import DeliveryError, Retry
from pagebell_core.runtime.backoff import parse_retry_after, retry_for_status

MAX_ANSWER_BYTES = 64 * 1024
MAX_QUOTED = 4000
"""An error is cut much shorter once its secrets are masked. A cut before that could leave half a secret."""
MAX_JUDGED = 200
"""Only the start of an answer decides, because the rest may repeat text from the page."""

_TARGET_STATUSES = (401, 402, 403, 404, 405, 407, 410, 421, 423, 451)
_TARGET_TROUBLE = re.compile(
    r"(?i)\b(invalid|missing|expired|revoked|bad)[ _](\w+[ _])?(token|auth|api[ _]?key|credential|signature)"
    r"|(token|key|credentials|signature|user identifier)[ _](is |has )?(invalid|not valid|expired|revoked)"
    r"|(chat|channel|room|user|thread)[ _](not[ _]found|is[ _]archived)|not[ _]in[ _]channel"
    r"|(account|team|token)[ _](is )?(inactive|disabled|suspended|not active)|not_authed|is_archived"
    r"|restricted_action|upgraded to a supergroup|thread_name or thread_id|TriggerIsNotEnabled"
    r"|not enough rights|missing_scope|Teams endpoint returned HTTP error 400"
    r"|insufficient[ _](credit|funds|balance)|(daily|monthly)[ _](\w+[ _])?(quota|limit)"
)
_MESSAGE_FAULT = re.compile(r"(?i)too[ _]long|no_text|invalid_(blocks|attachments|payload)")
# Twilio answers 400 to a closed account, a caller that is not allowed, a disabled country and an opt-out.
_TWILIO_TROUBLE = frozenset(
    {10001, 13227, 20003, 20005, 21210, 21212, 21213, 21215, 21216, 21219, 21408}
    | {21603, 21606, 21608, 21610, 21612, 21659, 21660}
)
_WORDS = ("message", "description", "error_description", "error", "errors", "detail", "title", "errmsg")
_MARKUP = re.compile(r"(?is)<(script|style|head)\b.*?(</\1>|\Z)|<[!/a-z][^<>]*>")


class HttpResponse(Struct, frozen=True):
    """What a receiver answered over HTTP."""

    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def fields(self) -> dict[str, object]:
        """The body if it is a JSON object, and otherwise nothing."""
        try:
            parsed = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}

    @property
    def words(self) -> str:
        """The receiver's explanation as one line, without the JSON or HTML around it."""
        fields = self.fields
        text = "; ".join(dict.fromkeys(_explanations(fields))) or (
            json.dumps(fields, ensure_ascii=False)
            if fields
            else html.unescape(_MARKUP.sub(" ", self.text[:MAX_ANSWER_BYTES]))
        )
        return quoted(text)


def quoted(text: str) -> str:
    """Make one printable line of a receiver's text. It is cut between words, so a secret stays whole."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line if len(line) <= MAX_QUOTED else f"{line[:MAX_QUOTED].rpartition(' ')[0]}…"


def _explanations(value: object, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif depth and isinstance(value, list):
        yield from (text for each in value for text in _explanations(each, depth - 1))
    elif depth and isinstance(value, dict):
        yield from (text for name in ("code", *_WORDS) for text in _explanations(value.get(name), depth - 1))


def http_refusal(receiver: str, answer: HttpResponse) -> DeliveryError:
    """Describe an answer that did not accept the message. Some services refuse with the status 200."""
    code, words = answer.fields.get("code"), answer.words
    said = f"{receiver} answered {answer.status}"
    if receiver == "Twilio" and isinstance(code, int):
        said = f"{said} (error {code}) {words.rstrip('.')}"
        if code in _TWILIO_TROUBLE:
            return DeliveryError(said, Retry.TARGET)
    else:
        said = f"{said} {quoted(answer.reason)}".strip()
        if 300 <= answer.status < 400:
            said += "; redirects are not followed"
        elif words and words.lower() != answer.reason.lower():
            said += f": {words}"
    return DeliveryError(said, _http_retry(answer.status, words), retry_after_ms=_wait(answer))


def _http_retry(status: int, words: str) -> Retry:
    if 300 <= status < 400 or status in _TARGET_STATUSES:
        return Retry.TARGET
    if status < 300:
        return retry_for_words(words)
    if status in (400, 409, 429) and retry_for_words(words) == Retry.TARGET:
        return Retry.TARGET
    return retry_for_status(status)


def retry_for_words(words: str) -> Retry:
    """Judge a refusal that has no status to go by."""
    if _TARGET_TROUBLE.search(words[:MAX_JUDGED]):
        return Retry.TARGET
    return Retry.INVALID if _MESSAGE_FAULT.search(words[:MAX_JUDGED]) else Retry.TRANSIENT


def _wait(answer: HttpResponse) -> int | None:
    """Read the wait that the header or the body asks for. Discord and Telegram write it in JSON."""
    fields = answer.fields
    nested = fields.get("parameters")
    asked = (nested if isinstance(nested, dict) else fields).get("retry_after")
    for value in filter(None, (answer.headers.get("Retry-After"), asked)):
        seconds = (
            str(math.ceil(float(str(value)))) if re.fullmatch(r"\d{1,9}\.\d+", str(value)) else str(value)
        )
        if (wait := parse_retry_after(seconds, system_clock())) is not None:
            return wait
    return None


_MAIL_QUOTA = re.compile(
    r"(?i)quota|mailbox (is )?full|daily .{0,20}limit|sending limit|credits? exceeded"
    r"|^[45]\.2\.2\b|^5\.4\.5\b"
)
_MAIL_TOO_LARGE = re.compile(r"(?i)^5\.(3\.4|2\.3)\b|\bsize\b|too (big|large)")
_NO_SUCH_MAILBOX = re.compile(r"(?i)^5\.1\.(1|2|3|6|10)\b|user unknown|unknown user|no such (user|mailbox)")
# The login, the sender or the relay is refused. Servers may say so at any step.
_MAIL_ACCOUNT = re.compile(
    r"(?i)^5\.(1\.(7|8|90)|2\.1|7\.([89]|\d{2,3}))\b|relay|authenticat|sender (address )?(rejected|denied)"
    r"|not verified|SendAsDenied|suspended|account .{0,20}(disabled|blocked|locked)|(block|black)list"
)


def smtp_refusal(step: str, code: int, message: str) -> DeliveryError:
    """Describe a mail server's refusal at the step "session", "sender", "recipient" or "data"."""
    words = quoted(message)
    if _MAIL_QUOTA.search(words):
        retry = Retry.TARGET
    elif code < 500:
        retry = Retry.TRANSIENT
    elif step != "session" and (_MAIL_TOO_LARGE.search(words) or _NO_SUCH_MAILBOX.search(words)):
        retry = Retry.INVALID
    elif step in ("session", "sender") or code in (530, 534, 535, 538) or _MAIL_ACCOUNT.search(words):
        retry = Retry.TARGET
    else:
        # Before the server has seen the message, a policy or a full mailbox can only be about the target.
        about_target = step == "recipient" and (code == 552 or words.startswith("5.7."))
        retry = Retry.TARGET if about_target else Retry.INVALID
    return DeliveryError(f"the mail server answered {code} {words}", retry)

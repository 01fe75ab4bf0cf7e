"""Keep a few connections to the mail server, and send mail over them."""

import asyncio
import contextlib
from collections.abc import Iterator
from urllib.parse import parse_qs, unquote, urlsplit

import aiosmtplib
from aiosmtplib import SMTP

from notifier.providers.refusals import quoted, smtp_refusal
from notifier.providers.smtp.identity import greeting_name
from notifier.providers.smtp.oauth import AccessTokens, uses_oauth
from pagebell_core.errors import DeliveryError, Retry, describe
from pagebell_core.settings import Settings

MAX_CONNECTIONS = 3
"""Office 365 refuses a fourth."""
COMMAND_SECONDS = 20
QUEUE_SECONDS = 25
"""How long a mail waits for a connection. The rest of its try must be enough to send it."""
IDLE_SECONDS = 15
_NO_STARTTLS = (
    "it offers no STARTTLS, and Pagebell sends no password in the clear; "
    "choose TLS under Settings, use smtps:// in PAGEBELL_SMTP, or leave out the login"
)


class SmtpPool:
    """Every method but `close` raises DeliveryError."""

    def __init__(self, settings: Settings) -> None:
        self._url = urlsplit(settings.smtp or "")
        self._name = greeting_name(settings)
        self._tokens = AccessTokens(settings) if uses_oauth(settings) else None
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self._idle: dict[SMTP, asyncio.TimerHandle] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._refusal: DeliveryError | None = None

    async def send(self, sender: str, recipients: list[str], mail: bytes, utf8: bool) -> str:
        """Return the server's answer to the mail."""

        async def send_over(smtp: SMTP) -> str:
            options = ["SMTPUTF8"] if utf8 else []
            try:
                _, words = await smtp.sendmail(sender, recipients, mail, mail_options=options)
            except (aiosmtplib.SMTPRecipientsRefused, aiosmtplib.SMTPDataError):
                self._keep(smtp)
                raise
            except BaseException:
                _drop(smtp)
                raise
            self._keep(smtp)
            return self._masked(f"250 {quoted(words)}")  # The library raises for any other code.

        earlier = self._refusal
        await self._take_slot()
        try:
            with self._explaining():
                if kept := await self._reuse():
                    # A server that limits the mails of one connection refuses the next one's sender.
                    with contextlib.suppress(aiosmtplib.SMTPSenderRefused):
                        return await send_over(kept)
                # The mails that waited share one refusal, because hundreds of bad logins lock an account.
                if (refusal := self._refusal) and refusal is not earlier:
                    raise DeliveryError(str(refusal), refusal.retry, retry_after_ms=refusal.retry_after)
                return await send_over(await self._connect())
        finally:
            self._slots.release()

    async def check(self) -> None:
        """Connect and log in, without sending a mail."""
        await _quit(await self._connect())

    async def close(self) -> None:
        for smtp in list(self._idle):
            self._retire(smtp)
        await asyncio.gather(*self._closing)

    async def _take_slot(self) -> None:
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                await self._slots.acquire()
        except TimeoutError:
            raise DeliveryError("the mail server is busy with earlier mails", Retry.SYSTEM) from None

    def _keep(self, smtp: SMTP) -> None:
        self._idle[smtp] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, smtp)

    def _retire(self, smtp: SMTP) -> None:
        self._idle.pop(smtp).cancel()
        self._closing.add(task := asyncio.create_task(_quit(smtp)))
        task.add_done_callback(self._closing.discard)

    async def _reuse(self) -> SMTP | None:
        """Return a kept connection that still answers. After a later failure the mail might be sent."""
        while self._idle:
            smtp, timer = self._idle.popitem()
            timer.cancel()
            with contextlib.suppress(aiosmtplib.SMTPException, OSError), _closed_on_error(smtp):
                await smtp.noop(timeout=COMMAND_SECONDS / 4)
                return smtp
        return None

    async def _connect(self) -> SMTP:
        smtp = self._client()
        try:
            with self._explaining(), _closed_on_error(smtp):
                await smtp.connect()
                await self._log_in(smtp)
        except DeliveryError as error:
            # A server that is only short of connections may still take the mails over the open ones.
            self._refusal = error if error.retry == Retry.TARGET else None
            raise
        self._refusal = None
        return smtp

    def _client(self) -> SMTP:
        url, implicit = self._url, self._url.scheme == "smtps"
        start_tls: bool | None = None  # Where the server offers it.
        if implicit:
            start_tls = False
        elif url.username:
            start_tls = True  # A password never travels in the clear.
        elif parse_qs(url.query).get("starttls") == ["off"]:
            start_tls = False
        return SMTP(
            hostname=url.hostname,
            port=url.port or (465 if implicit else 587 if url.username else 25),
            local_hostname=self._name,
            use_tls=implicit,
            start_tls=start_tls,
            timeout=COMMAND_SECONDS,
        )

    async def _log_in(self, smtp: SMTP) -> None:
        user = unquote(self._url.username or "")
        if not self._tokens:
            if user:
                await smtp.login(user, unquote(self._url.password or ""))
            return
        if not user:
            problem = "OAuth needs the mailbox in PAGEBELL_SMTP; write it like smtp://you@example.com@host"
            raise DeliveryError(problem, Retry.TARGET)
        # A token can be revoked before it expires, so a kept one that is refused is renewed once.
        for is_last in (False, True) if self._tokens.is_cached else (True,):
            try:
                await smtp.auth_xoauth2(user, await self._tokens.current())
                return
            except aiosmtplib.SMTPAuthenticationError:
                self._tokens.forget()
                if is_last:
                    raise

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (aiosmtplib.SMTPException, OSError) as cause:
            error = _delivery_error(cause)
            raise DeliveryError(self._masked(str(error)), error.retry) from None

    def _masked(self, text: str) -> str:
        return self._tokens.mask(text) if self._tokens else text


@contextlib.contextmanager
def _closed_on_error(smtp: SMTP) -> Iterator[None]:
    try:
        yield
    except BaseException:
        _drop(smtp)
        raise


async def _quit(smtp: SMTP) -> None:
    with contextlib.suppress(aiosmtplib.SMTPException, OSError), _closed_on_error(smtp):
        await smtp.execute_command(b"QUIT", timeout=1)
        _drop(smtp)


def _drop(smtp: SMTP) -> None:
    """Close at once. An orderly end of TLS waits for the server, and would outlive a command's event loop."""
    if isinstance(smtp.transport, asyncio.WriteTransport) and not smtp.transport.is_closing():
        smtp.transport.abort()
    smtp.close()


def _delivery_error(error: Exception) -> DeliveryError:
    match error:
        case aiosmtplib.SMTPRecipientsRefused(recipients=[first, *_]):
            return smtp_refusal("recipient", first.code, first.message)
        case aiosmtplib.SMTPDataError():
            return smtp_refusal("data", error.code, error.message)
        case aiosmtplib.SMTPResponseException():
            step = "sender" if isinstance(error, aiosmtplib.SMTPSenderRefused) else "session"
            return smtp_refusal(step, error.code, error.message)
        case aiosmtplib.SMTPNotSupported():
            return DeliveryError("the mail server takes no address outside ASCII", Retry.INVALID)
    cause = _NO_STARTTLS if "STARTTLS extension not supported" in str(error) else describe(error)
    # No STARTTLS, no way to log in and a certificate that is not trusted last until someone mends them.
    lasting = not isinstance(error, OSError) or "CERTIFICATE_VERIFY_FAILED" in cause
    return DeliveryError(
        f"the mail server cannot be used: {cause}", Retry.TARGET if lasting else Retry.TRANSIENT
    )

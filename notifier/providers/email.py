"""Send alerts by email, over SMTP."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from urllib.parse import parse_qs, unquote, urlsplit

import aiosmtplib

from notifier.provider import Message
from pagebell_core.errors import DeliveryError, Retry, describe
from pagebell_core.task.target import Target, mail_addresses

COMMAND_SECONDS = 20
# Seven bits, because not every server offers 8BITMIME.
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")
_NO_SERVER = "no mail server is set; set PAGEBELL_SMTP, and restart the service if one is running"
_NO_STARTTLS = (
    "it offers no STARTTLS, and Pagebell sends no password in the clear; "
    "use smtps:// in PAGEBELL_SMTP, or leave out the login"
)


class EmailProvider:
    def __init__(self, url: str | None, sender: str | None) -> None:
        self._url = url
        login = unquote(urlsplit(url or "").username or "")
        default = ("Pagebell", login if "@" in login else "pagebell@localhost")
        self._name, address = parseaddr(sender) if sender else default
        self._sender = _ascii_domain(address)

    async def send(self, target: Target, message: Message) -> None:
        if self._url is None:
            # Not the alert's fault: it waits, and goes out once there is a server.
            raise DeliveryError(_NO_SERVER, Retry.SYSTEM)
        recipients = [_ascii_domain(address) for address in mail_addresses(target.url)]
        utf8 = not all(address.isascii() for address in (self._sender, *recipients))
        # Not `send_message`, which folds the headers again by a policy of its own.
        mail = self._compose(recipients, message).as_bytes(policy=_POLICY.clone(utf8=utf8))
        async with smtp_session(self._url) as smtp:
            await smtp.sendmail(self._sender, recipients, mail, mail_options=["SMTPUTF8"] if utf8 else [])

    def _compose(self, recipients: list[str], message: Message) -> EmailMessage:
        user, _, domain = self._sender.rpartition("@")
        mail = EmailMessage(_POLICY)
        mail["From"] = Address(self._name, user, domain)
        mail["To"] = ", ".join(recipients)
        # A mail program would decode an encoded word in page text, line breaks and all.
        subject = message.subject.replace("=?", "= ?")
        # Raw and encoded as a whole, because the library drops the spaces between words that it encodes.
        mail.set_raw("Subject", Header(subject, header_name="Subject").encode())
        mail["Date"] = formatdate(usegmt=True)
        mail["Message-ID"] = f"<{message.id}@{domain}>"
        for header in ("In-Reply-To", "References"):
            # Raw, because the library would fold a long id into encoded words, which start no thread.
            mail.set_raw(header, f"<{message.thread}@{domain}>")
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(message.text)
        mail.add_alternative(message.html, subtype="html")
        *_, html = mail.iter_parts()
        for name, image in message.images.items():
            html.add_related(
                image, "image", "jpeg", cid=f"<{name}>", filename=name.partition("@")[0], disposition="inline"
            )
        return mail


@contextlib.asynccontextmanager
async def smtp_session(url: str) -> AsyncIterator[aiosmtplib.SMTP]:
    """Connect, secure the connection and log in. Raises DeliveryError, also for failures inside the block."""
    smtp = _client(url)
    try:
        await smtp.connect()
        yield smtp
    except aiosmtplib.SMTPRecipientsRefused as error:
        raise _delivery_error(error.recipients[0]) from error
    except aiosmtplib.SMTPResponseException as error:
        raise _delivery_error(error) from error
    except aiosmtplib.SMTPNotSupported as error:
        raise DeliveryError("the mail server takes no address outside ASCII", Retry.INVALID) from error
    except (aiosmtplib.SMTPException, OSError) as error:
        cause = _NO_STARTTLS if "STARTTLS extension not supported" in str(error) else describe(error)
        raise DeliveryError(f"the mail server cannot be used: {cause}") from error
    else:
        # The mail is accepted, even if QUIT fails.
        with contextlib.suppress(aiosmtplib.SMTPException, OSError):
            await asyncio.wait_for(smtp.quit(), 1)
    finally:
        smtp.close()


def _client(url: str) -> aiosmtplib.SMTP:
    parts = urlsplit(url)
    implicit = parts.scheme == "smtps"
    start_tls: bool | None = None  # Where the server offers it.
    if implicit:
        start_tls = False
    elif parts.username:
        start_tls = True  # A password never travels in the clear.
    elif parse_qs(parts.query).get("starttls") == ["off"]:
        start_tls = False
    return aiosmtplib.SMTP(
        hostname=parts.hostname,
        port=parts.port or (465 if implicit else 587 if parts.username else 25),
        username=unquote(parts.username) if parts.username else None,
        password=unquote(parts.password or "") if parts.username else None,
        local_hostname=_own_name(),
        use_tls=implicit,
        start_tls=start_tls,
        timeout=COMMAND_SECONDS,
    )


def _own_name() -> str:
    """Pick the name for EHLO. The library's default asks DNS, which can take seconds.

    RFC 5321 wants a full domain name or an address literal, and strict servers refuse a bare name.
    """
    name = socket.gethostname()
    return name if "." in name and name.isascii() else "[127.0.0.1]"


def _delivery_error(error: aiosmtplib.SMTPResponseException) -> DeliveryError:
    retry = Retry.INVALID if error.code >= 500 else Retry.TRANSIENT
    return DeliveryError(f"the mail server answered {error.code} {error.message}", retry)


def _ascii_domain(address: str) -> str:
    name, _, domain = address.rpartition("@")
    return f"{name}@{domain.encode('idna').decode()}"

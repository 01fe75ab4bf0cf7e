"""Send alerts by email."""

from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from notifier.provider import NO_SERVER_ERROR, Message
from notifier.providers.smtp.identity import ascii_domain, sender_of
from notifier.providers.smtp.pool import SmtpPool
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target, mail_addresses

# Seven bits, because not every server offers 8BITMIME.
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")


class EmailProvider:
    """Sends through whichever mail server the settings name at the time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._mailer = MailSender(settings)

    async def send(self, target: Target, message: Message) -> None:
        while True:
            if self._is_outdated(mailer := self._mailer):
                self._mailer = MailSender(self._settings)
                await mailer.close()
                continue
            try:
                await mailer.send(target, message)
                return
            except DeliveryError:
                if not self._is_outdated(mailer):  # The refusal of a replaced server does not count.
                    raise

    async def aclose(self) -> None:
        await self._mailer.close()

    def _is_outdated(self, mailer: "MailSender") -> bool:
        return mailer.settings.section("mail") != self._settings.section("mail")


class MailSender:
    """Composes mails and sends them through one server."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.model_copy()
        """A copy, so that this server's credentials never meet the address of a later one."""
        self._pool = SmtpPool(self.settings) if settings.smtp else None
        self._name, self._sender = sender_of(settings)

    async def send(self, target: Target, message: Message) -> str:
        """Return the words with which the server accepted the mail."""
        if self._pool is None:
            # Not the alert's fault: it waits, and goes out once there is a server.
            raise DeliveryError(NO_SERVER_ERROR, Retry.TARGET)
        try:
            recipients = [ascii_domain(address) for address in mail_addresses(target.url)]
        except InvalidInputError as error:
            raise DeliveryError(str(error), Retry.INVALID) from None
        utf8 = not all(address.isascii() for address in (self._sender, *recipients))
        # Not `send_message`, which folds the headers again by a policy of its own.
        mail = self._compose(recipients, message).as_bytes(policy=_POLICY.clone(utf8=utf8))
        return await self._pool.send(self._sender, recipients, mail, utf8)

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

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

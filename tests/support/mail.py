"""A real SMTP server on loopback that keeps what it receives."""

import asyncio
import base64
import email
import email.policy
import socket
import ssl
import threading
from urllib.parse import quote

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

HOST = "127.0.0.1"


class MailServer:
    """`tls` is None, "starttls" or "implicit"; `login` is the (user, password) that it insists on.

    A client trusts the certificate when SSL_CERT_FILE names the file that `write_ca` wrote.
    """

    def __init__(self, *, tls=None, login=None, utf8=True):
        self.port = 0
        self.greetings = []
        """The name that each client gave in EHLO."""
        self.messages = []
        """Each has an `X-RcptTo` header with the recipients of its envelope."""
        self.logins = []
        """Every (user, password) that was offered, right or wrong."""
        self.refused_recipients = {}
        """Address to reply, such as "550 No such user"."""
        self.access_tokens = set()
        """The tokens that XOAUTH2 accepts."""
        self.sessions = []
        """One for each connection, open or closed."""
        self.mails_per_connection = None
        self._refusals = []
        self._tls = tls
        self._utf8 = utf8
        self._login = login
        self._ca = trustme.CA() if tls else None
        self._thread = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        """The value for PAGEBELL_SMTP."""
        account = ":".join(quote(part, safe="") for part in self._login) + "@" if self._login else ""
        return f"{'smtps' if self._tls == 'implicit' else 'smtp'}://{account}{HOST}:{self.port}"

    def write_ca(self, path):
        self._ca.cert_pem.write_to_path(path)
        return str(path)

    def refuse(self, *replies):
        """Answers the next messages with these replies, such as "451 Try later", one each."""
        self._refusals.extend(replies)

    def start(self):
        """Listens, on the same port as before if it ran before."""
        listener = socket.create_server((HOST, self.port), backlog=1024)
        self.port = listener.getsockname()[1]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(listener),), daemon=True)
        self._thread.start()

    def stop(self):
        thread, self._thread = self._thread, None
        if thread:
            self._stopping.set()
            thread.join(10)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused_recipients:
            return self.refused_recipients[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self._refusals:
            return self._refusals.pop(0)
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message["X-RcptTo"] = ", ".join(envelope.rcpt_tos)
        self.messages.append(message)
        return "250 OK"

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self._login and not session.authenticated:
            return "530 Authentication required"
        session.mails = getattr(session, "mails", 0) + 1
        if self.mails_per_connection and session.mails > self.mails_per_connection:
            return "421 4.7.0 Too many messages in this session"
        self.greetings.append(session.host_name)
        envelope.mail_from = address
        return "250 OK"

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *_ = base64.b64decode(arguments[1]).decode().split("\x01")
        self.logins.append((user.removeprefix("user="), token := bearer.removeprefix("auth=Bearer ")))
        if token not in self.access_tokens:
            # Gmail explains in a challenge, and refuses once the client has answered that.
            await server.push(f"334 {base64.b64encode(b'{}').decode()}")
            await server._reader.readline()
        return AuthResult(success=token in self.access_tokens, handled=False)

    async def _serve(self, listener):
        context = self._context()
        sessions = self.sessions = []

        def open_session():
            sessions.append(self._session(context))
            return sessions[-1]

        implicit = context if self._tls == "implicit" else None
        server = await asyncio.get_running_loop().create_server(open_session, sock=listener, ssl=implicit)
        while not self._stopping.is_set():
            await asyncio.sleep(0.01)
        server.close()
        for session in sessions:
            if session.transport:
                session.transport.abort()
        await server.wait_closed()

    def _context(self):
        if not self._ca:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._ca.issue_cert(HOST).configure_cert(context)
        return context

    def _session(self, context):
        starttls = self._tls == "starttls"
        return SMTP(
            self,
            hostname="mail.test",
            tls_context=context if starttls else None,
            require_starttls=starttls,
            authenticator=self._authenticate,
            # It takes a password in the clear, so that a test can show that none is sent.
            auth_require_tls=False,
            enable_SMTPUTF8=self._utf8,
        )

    def _authenticate(self, server, session, envelope, mechanism, offered):
        self.logins.append((offered.login.decode(), offered.password.decode()))
        return AuthResult(success=self.logins[-1] == self._login, handled=False)

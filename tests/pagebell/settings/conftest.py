import pytest

from tests.support.mail import MailServer
from tests.support.web import chromium, web, web_settings  # noqa: F401

LOGIN = ("bell@example.com", "tiger/#? %41:@")


@pytest.fixture
def plain():
    with MailServer() as server:
        yield server


@pytest.fixture
def guarded(tmp_path, monkeypatch):
    """A mail server that insists on STARTTLS and a login."""
    with MailServer(tls="starttls", login=LOGIN) as server:
        monkeypatch.setenv("SSL_CERT_FILE", server.write_ca(tmp_path / "mail-ca.pem"))
        yield server

"""What the common mail providers ask of a program that sends through them."""

from typing import Literal

from msgspec import Struct


class MailPreset(Struct, frozen=True):
    label: str
    host: str
    hint: str
    port: int = 587
    login: Literal["password", "oauth"] = "password"
    user: str = ""

    @property
    def security(self) -> str:
        return "tls" if self.port == 465 else "starttls"


_APP_PASSWORD = "Log in with your whole address and an app password, not your usual one. Make it under"
_VERIFIED = "The sender must be an address that you have verified there."

PRESETS = (
    MailPreset(
        "Gmail",
        "smtp.gmail.com",
        f"{_APP_PASSWORD} Google Account › Security › App passwords, which needs 2-Step Verification.",
    ),
    MailPreset(
        "Microsoft 365",
        "smtp.office365.com",
        "Register an application in Microsoft Entra with the permission SMTP.SendAsApp for the mailbox. "
        "Enter its client ID, its client secret and your tenant ID.",
        login="oauth",
    ),
    MailPreset(
        "Outlook.com",
        "smtp-mail.outlook.com",
        "It takes no password. Register an application in Microsoft Entra, and enter its client ID and a "
        "refresh token for SMTP.Send.",
        login="oauth",
    ),
    MailPreset("iCloud", "smtp.mail.me.com", f"{_APP_PASSWORD} Apple Account › Sign-In and Security."),
    MailPreset("Yahoo", "smtp.mail.yahoo.com", f"{_APP_PASSWORD} Account security.", 465),
    MailPreset("Fastmail", "smtp.fastmail.com", f"{_APP_PASSWORD} Settings › Privacy & Security.", 465),
    MailPreset("Zoho", "smtp.zoho.com", f"{_APP_PASSWORD} Security. In Europe, use smtp.zoho.eu.", 465),
    MailPreset(
        "Amazon SES",
        "email-smtp.us-east-1.amazonaws.com",
        f"Put your region into the server's name, and log in with SMTP credentials. {_VERIFIED}",
    ),
    MailPreset("Brevo", "smtp-relay.brevo.com", f"The password is an SMTP key. {_VERIFIED}"),
    MailPreset(
        "Mailgun",
        "smtp.mailgun.org",
        "Log in with the SMTP credentials of your domain. In Europe, use smtp.eu.mailgun.org.",
    ),
    MailPreset("SendGrid", "smtp.sendgrid.net", f"The password is an API key. {_VERIFIED}", user="apikey"),
)


def preset_for(host: str) -> MailPreset | None:
    return next((each for each in PRESETS if each.host == host.lower()), None)

"""Find a target's provider: a built-in one, one that an installed package adds, or else Apprise."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from urllib.parse import unquote

from notifier.provider import Provider
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.alerting.readers import is_for_a_program
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry, describe
from pagebell_core.settings import Settings
from pagebell_core.task.target import EMAIL, PHONE, WEBHOOK, Target, mail_addresses, phone_number

GROUP = "pagebell.providers"
APPRISE = "apprise"


@cache
def _plugins() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=GROUP)}


def _provider_name(target: Target) -> str:
    own = target.provider in (EMAIL, WEBHOOK, PHONE) or target.provider in _plugins()
    return target.provider if own else APPRISE


def is_read_by_a_person(target: Target) -> bool:
    """Tell a mailbox, chat or phone from a program, such as a plain webhook or a plugin.

    Pass the target that a channel stands for, and not the channel's name.
    """
    return not is_for_a_program(target) and target.provider not in _plugins()


def require_provider(target: Target) -> None:
    """Raise InvalidInputError if nothing could be sent to the target. May load Apprise, which is slow."""
    if target.is_indirect:
        return
    if target.provider == PHONE:
        phone_number(target.url)
    elif target.provider == EMAIL and not unquote(target.url).isascii():
        from notifier.providers.smtp.identity import ascii_domain

        for address in mail_addresses(target.url):
            ascii_domain(address)
    elif _provider_name(target) == APPRISE:
        from notifier.providers.apprise.services import knows, open_service

        if not knows(target.provider):
            known = ", ".join(["mailto:", "https://", "tel:", *(f"{name}:" for name in sorted(_plugins()))])
            raise InvalidInputError(
                f"no provider named {target.provider!r} is installed; "
                f"install one, or use one of {known} or an Apprise URL"
            )
        open_service(target.url)


def reaches_any_host(target: Target) -> bool:
    """Tell whether Apprise would connect to a host that the URL chooses. This may load Apprise."""
    if _provider_name(target) != APPRISE:
        return False
    from notifier.providers.apprise.services import has_fixed_host, open_service

    return not has_fixed_host(open_service(target.url))


def precheck_provider(target: Target) -> None:
    """Check as `require_provider` does, but accept any full URL for Apprise, so that listings stay quick."""
    if _provider_name(target) != APPRISE or "://" not in target.url:
        require_provider(target)


class ProviderRegistry:
    """Creates each provider on first use, so that a broken plugin fails only its own alerts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._providers: dict[str, Provider] = {}

    def of(self, target: Target) -> Provider:
        """Return the target's provider, or raise DeliveryError if it does not load."""
        if (name := _provider_name(target)) not in self._providers:
            try:
                self._providers[name] = self._create(name)
            except Exception as error:
                message = f"the provider {name!r} does not load: {describe(error)}"
                raise DeliveryError(message, Retry.TARGET) from error
        return self._providers[name]

    async def close(self) -> None:
        for provider in self._providers.values():
            if close := getattr(provider, "aclose", None):
                await close()

    def _create(self, name: str) -> Provider:
        if name == EMAIL:
            from notifier.providers.email import EmailProvider

            return EmailProvider(self._settings)
        if name == WEBHOOK:
            from notifier.providers.webhook import WebhookProvider

            return WebhookProvider(self._settings.webhook_secret, AddressPolicy.of(self._settings))
        if name == PHONE:
            from notifier.providers.phone import PhoneProvider

            return PhoneProvider(self._settings)
        if name == APPRISE:
            from notifier.providers.apprise.provider import AppriseProvider

            return AppriseProvider(AddressPolicy.of(self._settings), require_provider)
        provider: Provider = _plugins()[name].load()()
        return provider

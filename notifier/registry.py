"""Providers by name: the built-in ones, and those that installed packages add."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from notifier.provider import Provider
from pagebell_core.addresses.policy import Policy
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry, describe
from pagebell_core.models.target import EMAIL, WEBHOOK, Target
from pagebell_core.settings import Settings

GROUP = "pagebell.providers"


@cache
def _plugins() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=GROUP)}


def require_provider(target: Target) -> None:
    if target.provider not in (EMAIL, WEBHOOK) and target.provider not in _plugins():
        known = ", ".join(["mailto:", "https://", *(f"{name}:" for name in sorted(_plugins()))])
        raise InvalidInputError(
            f"no provider named {target.provider!r} is installed; install one, or use one of {known}"
        )


class Providers:
    """Each is made on first use, so a broken plugin fails only its own alerts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._made: dict[str, Provider] = {}

    def of(self, target: Target) -> Provider:
        """Raises DeliveryError."""
        if target.provider not in self._made:
            try:
                require_provider(target)
                self._made[target.provider] = self._make(target.provider)
            except InvalidInputError as error:
                raise DeliveryError(str(error), Retry.INVALID) from None
            except Exception as error:
                message = f"the provider {target.provider!r} does not load: {describe(error)}"
                raise DeliveryError(message, Retry.SYSTEM) from error
        return self._made[target.provider]

    async def close(self) -> None:
        for provider in self._made.values():
            if close := getattr(provider, "aclose", None):
                await close()

    def _make(self, name: str) -> Provider:
        if name == EMAIL:
            from notifier.providers.email import EmailProvider

            return EmailProvider(self._settings.smtp, self._settings.mail_from)
        if name == WEBHOOK:
            from notifier.providers.webhook import WebhookProvider

            return WebhookProvider(self._settings.webhook_secret, Policy.of(self._settings))
        provider: Provider = _plugins()[name].load()()
        return provider

"""From a command's function into the event loop, with the settings loaded."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from pagebell.cli.output import tolerate_any_encoding

if TYPE_CHECKING:
    from pagebell.operations.context import Context
    from pagebell_core.settings import Settings

T = TypeVar("T")


def with_settings(work: "Callable[[Settings], Coroutine[Any, Any, T]]", service: bool = False) -> T:
    """A service logs what it does. Any other command prints its own results, and logs only on request."""
    import uvloop

    from pagebell.service.tuning import tune_process
    from pagebell_core.logs import configure_logs
    from pagebell_core.settings import load_settings

    tolerate_any_encoding()
    tune_process()
    settings = load_settings()
    verbose = service or "log_level" in settings.model_fields_set
    configure_logs(settings.log_level if verbose else None, settings.log_format)
    return uvloop.run(work(settings))


def with_context(work: "Callable[[Context], Awaitable[T]]") -> T:
    from pagebell.operations.context import open_context

    async def in_context(settings: "Settings") -> T:
        async with open_context(settings) as context:
            return await work(context)

    return with_settings(in_context)

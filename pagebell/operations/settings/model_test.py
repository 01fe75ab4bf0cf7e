"""Put a sample change to the language model, to learn whether its settings work."""

from notifier.model.client import ModelClient
from notifier.model.prompt import ModelPrompt, ShownDiff
from pagebell.operations.context import Context

_SAMPLE = ModelPrompt(ShownDiff.of("Delivery is free.", "Delivery costs 5 EUR."), ["the cost of delivery"])


async def try_model(context: Context) -> tuple[bool, str]:
    """Make one request, which counts against the budget. Return whether it worked, and a sentence on it."""
    context.actor.require_admin("test the model")
    report = await ModelClient(context.store, context.settings, context.clock).ask(_SAMPLE, None)
    if report.error:
        return False, f"The model did not judge a sample change, because {report.error}."
    if not report.answers[0].relevant:
        return False, "The model answered, but misjudged a simple sample change. Try a larger model."
    return True, "The model judged a sample change correctly."

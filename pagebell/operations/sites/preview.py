"""Count a site's pages and show some of them, before anything is stored."""

from msgspec import Struct
from msgspec.structs import replace

from browser_worker.discovery.survey import survey_site
from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.preview.jobs import JobInput, PreviewJob
from pagebell.operations.preview.pool import borrow_engines, close_previews, worker_engines
from pagebell.operations.preview.preview import job_input
from pagebell.operations.tasks.editing import validate
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.masking import mask_urls
from pagebell_core.records.check import Check, SiteSurvey, Ticket
from pagebell_core.records.site import site_of
from pagebell_core.records.site_state import limit_notice
from pagebell_core.settings import Settings
from pagebell_core.task.documents import Fields, require_storable
from pagebell_core.task.model import WatchTask, parse_task


class SitePreview(Struct, frozen=True):
    survey: SiteSurvey
    limit: int

    @property
    def sample(self) -> list[str]:
        return [mask_urls(url) for url in self.survey.sample]

    @property
    def headline(self) -> str:
        survey = self.survey
        source = "in sitemaps and links" if survey.listed else "by following links"
        if survey.complete or survey.over_limit:
            return f"{counted(survey.count, 'page')}, found {source}."
        return f"{counted(survey.count, 'page')} so far, found {source}. The first round may find more."

    @property
    def warnings(self) -> list[str]:
        survey = self.survey
        found = [
            survey.over_limit and limit_notice(self.limit),
            survey.moved and f"the address redirects, so the pages are those below {mask_urls(survey.moved)}",
            survey.note,
            not survey.count and "no page would be watched; check the address, include and exclude",
        ]
        return [each for each in found if isinstance(each, str) and each]

    def public(self) -> Fields:
        """Return the preview as the command line and the API show it."""
        return {
            "status": "success",
            "count": self.survey.count,
            "complete": self.survey.complete,
            "limitReached": self.survey.over_limit,
            "sample": self.sample,
            "folders": [{"pattern": pattern, "count": count} for pattern, count in self.survey.sections],
            "warnings": self.warnings,
        }


async def _survey(given: JobInput, access: NetworkAccess, engines: Engines) -> SiteSurvey:
    return await survey_site(given.check, access, engines)


SURVEY = PreviewJob("survey", SiteSurvey, _survey)


def asks_for_site(fields: Fields) -> bool:
    return fields.get("site") is True or isinstance(fields.get("site"), dict)


async def preview_site(context: Context, fields: Fields) -> SitePreview:
    """Raises InvalidInputError for a bad task, CheckError if the site fails, and UnavailableError."""
    require_storable(fields)
    return await preview_site_task(context, await validate(context, {"_id": "preview", **fields}))


async def preview_site_task(context: Context, task: WatchTask) -> SitePreview:
    given = await job_input(context, task)
    given = replace(given, check=_as_survey(given.check, task, context.settings))
    async with borrow_engines(context) as engines:
        return _preview_of(await SURVEY.run(context, given, engines), given.check)


async def preview_site_alone(fields: Fields, settings: Settings, clock: Clock) -> SitePreview:
    """Preview in this process and without a store. Raises InvalidInputError and CheckError."""
    require_storable(fields)
    task = parse_task({"_id": "preview", **fields}, settings.timezone)
    ticket = Ticket(task_key="s:preview", check_id="preview", sequence=1)
    check = _as_survey(Check(ticket=ticket, definition=task.definition, ready_at=clock()), task, settings)
    given = JobInput(check=check)
    try:
        with worker_engines(settings, clock) as engines:
            return _preview_of(await _survey(given, given.access(settings), engines), check)
    finally:
        await close_previews()


def _as_survey(check: Check, task: WatchTask, settings: Settings) -> Check:
    if task.site is None:
        raise InvalidInputError("site: this task is not a site; set it to true", "site")
    rate = settings.rate_for(site_of(task.page_url))
    return replace(check, scope=task.site.scope(task.page_url), discover=True, site_rate=rate)


def _preview_of(survey: SiteSurvey, check: Check) -> SitePreview:
    if failure := survey.failure:
        raise CheckError(failure.kind, failure.message, failure.retry)
    assert check.scope
    return SitePreview(survey, check.scope.limit)

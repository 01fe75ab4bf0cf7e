"""Print what a site would watch, for `preview --site` and `add --site`."""

import sys

import typer

from pagebell.cli.output import note, print_json, say, warn
from pagebell.cli.runtime import with_settings
from pagebell.operations.context import Context
from pagebell.operations.sites.preview import SitePreview, preview_site_alone
from pagebell_core.clock import system_clock
from pagebell_core.errors import CheckError
from pagebell_core.task.documents import Fields


def show_site(fields: Fields, json: bool) -> None:
    """Preview a site without a store. Raises CheckError."""
    found = with_settings(lambda settings: preview_site_alone(fields, settings, system_clock))
    if json:
        print_json(found.public())
    else:
        print_site_preview(found)


async def confirm_site(context: Context, fields: Fields) -> None:
    """Show what a new site would watch. At a terminal, ask whether to go on, and raise Abort if not."""
    try:
        found = await preview_site_alone(fields, context.settings, context.clock)
    except CheckError:
        return  # The first round tells why, as the first check of any task does.
    print_site_preview(found)
    if _is_interactive():
        typer.confirm("Watch this site?", default=True, abort=True)
    say()


def print_site_preview(found: SitePreview) -> None:
    say(found.headline, "bold")
    for url in found.sample:
        say(f"  {url}")
    if more := found.survey.count - len(found.sample):
        say(f"  … and {more:,} more", "dim")
    if sections := found.survey.sections:
        say("Largest folders: " + ", ".join(f"{pattern} ({count:,})" for pattern, count in sections))
    for warning in found.warnings:
        warn(warning)
    if found.survey.count > 1:
        note("Narrow it with --include or --exclude, each with a folder or a pattern such as '*.pdf'.")


def _is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()

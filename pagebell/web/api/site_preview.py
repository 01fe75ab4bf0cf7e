"""The API's answer to the preview of a site."""

from typing import Literal

from pagebell.web.api.common import ApiModel


class Folder(ApiModel):
    """One of a site's largest folders. The pattern works in `include` and `exclude`."""

    pattern: str
    count: int


class SitePreview(ApiModel):
    """As `pagebell preview --site --json` prints it. Unless it is complete, a round may find more pages."""

    status: Literal["success"]
    count: int
    complete: bool
    limit_reached: bool
    sample: list[str]
    folders: list[Folder]
    warnings: list[str]

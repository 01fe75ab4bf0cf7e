"""What the browser engine hands back."""

from msgspec import Struct

from pagebell_content.page import Page


class RenderedPage(Struct, frozen=True):
    page: Page
    fetches: bool
    """Whether the page loaded data by script, which plain HTTP would never see."""
    picture: bytes | None = None

"""What the browser engine hands back."""

from dataclasses import dataclass

from pagebell_content.page import Page


@dataclass(frozen=True, slots=True)
class Rendered:
    page: Page
    fetches: bool
    """Whether the page loaded data by script, which plain HTTP would never see."""
    picture: bytes | None = None

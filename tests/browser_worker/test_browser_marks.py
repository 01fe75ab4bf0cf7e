from tests.browser_worker.rendering import MARKS
from tests.pagebell_content.text.pages import text_of
from tests.pagebell_content.text.test_marks import LABELS, MAIL, PANELS, STRIKES, TABLES

pytestmark = MARKS


async def test_both_engines_give_the_same_marks(browser, site):
    page = "".join(
        f"<div>{each}</svg></table></div>" for each, _ in [*TABLES, *LABELS, *STRIKES, *PANELS, *MAIL]
    )
    site.serve("/", page)
    assert await browser.text(site.url()) == text_of(page)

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


async def test_a_value_that_a_script_sets_is_read_but_not_one_that_a_step_types(browser, site):
    fields = "<input id=rate value=1><textarea id=note></textarea><input id=word><input id=copy>"
    fields += "<style>#t { display: none }</style><textarea id=t></textarea><script>t.value = 1e9</script>"
    code = "rate.value = 4.5; note.value = 'Calm'; word.oninput = () => copy.value = word.value"
    site.serve("/", f"{fields}<input type=password id=key><script>{code}; key.value = 'hunter2'</script>")
    steps = [{"fill": "#word", "value": "hunter3"}]
    assert await browser.text(site.url(), mode="geek", steps=steps) == "[4.5]\nCalm"

"""Turn a click on a page's copy into a browser step, and find the steps of a login form."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pagebell.picker.actions import ElementPicker
from pagebell.picker.traits import css_string, leans_on_position
from pagebell_content.dom.naming import is_stable_name
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.page import Page
from pagebell_content.word_sets import names

_CONTROLS = names("input textarea select button a label summary")
_BUTTON_TYPES = names("submit button image reset")
_NAME_TYPES = names("text email tel")
_NAMING = ("name", "data-testid", "aria-label", "placeholder", "type")


class PickedStep(Struct, frozen=True):
    step: dict[str, str | None]
    selector: str
    by_position: bool


def step_at(page: Page, number: int) -> PickedStep:
    """Return what a person would do with the clicked element. Raises CheckError."""
    picker = ElementPicker(page)
    return _step(_control(picker.element(number), picker.tree), picker)


def login_steps(page: Page) -> list[PickedStep]:
    """Return the steps for the page's form with one password field, if it has such a form."""
    picker = ElementPicker(page)
    for password in picker.find('input[type="password" i]'):
        line = password.lineage()
        form = next((each for each in line if each.tag == "form"), line[-1])
        inside = [each for each in picker.tree.elements if each.tag in _CONTROLS and form in each.lineage()]
        if sum(_type(each) == "password" for each in inside) > 1:  # Such a form makes an account.
            continue
        index = inside.index(password)
        user = [each for each in inside[:index] if _type(each) in _NAME_TYPES][-1:]
        steps = [_step(each, picker) for each in (*user, password)]
        if button := next((each for each in inside[index:] if _type(each) == "submit"), None):
            return [*steps, _step(button, picker)]
        return [*steps, PickedStep({"press": "Enter", "on": steps[-1].selector}, "", by_position=False)]
    return []


def _type(element: Element) -> str:
    default = {"input": "text", "button": "submit"}.get(element.tag)
    return (element.attributes.get("type", "").lower() or default) if default else ""


def _control(clicked: Element, tree: DomTree) -> Element:
    """Return the field, button or link that a click is meant for. A label stands for its field."""
    control = next((each for each in clicked.lineage()[:5] if each.tag in _CONTROLS), clicked)
    if control.tag != "label":
        return control
    fields = (each for each in tree.elements if each.tag in ("input", "select", "textarea"))
    if named := control.attributes.get("for"):
        return next((each for each in fields if each.attributes.get("id") == named), control)
    return next((each for each in fields if control in each.lineage()), control)


def _step(element: Element, picker: ElementPicker) -> PickedStep:
    unique = (each for each in _selectors(element, picker.tree) if picker.find(each) == [element])
    selector = next(unique, None) or picker.write([element], "watch")
    step: dict[str, str | None] = {"click": selector}
    if element.tag == "select":
        step = {"select": selector, "value": None}
    elif _type(element) in ("checkbox", "radio"):
        step = {"check": selector}
    elif element.tag == "textarea" or (element.tag == "input" and _type(element) not in _BUTTON_TYPES):
        step = {"fill": selector, "value": None}
    return PickedStep(step, selector, leans_on_position(selector))


def _selectors(element: Element, tree: DomTree) -> Iterator[str]:
    """Yield selectors by what a control is for. That of a password field always says that it is one."""
    if element.tag not in _CONTROLS:
        return
    given = element.attributes
    tag = 'input[type="password"]' if _type(element) == "password" else element.tag
    own = [tag] * (tag != element.tag)
    if re.fullmatch(r"[A-Za-z][\w-]*", given.get("id", "")) and is_stable_name(given["id"]):
        own.append(f"{tag}#{given['id']}")
    own += [f"{tag}[{name}={css_string(given[name])}]" for name in _NAMING if _is_short(given.get(name, ""))]
    if (
        given.get("name", "").isprintable()
        and _type(element) == "radio"
        and _is_short(given.get("value", ""))
    ):
        own.append(f"{tag}[name={css_string(given.get('name', ''))}][value={css_string(given['value'])}]")
    if _is_short(path := given.get("href", "").partition("?")[0]) and path != "#":
        own.append(f"a[href{'^' * ('?' in given['href'])}={css_string(path)}]")
    if element.tag != "select" and _is_short(words := tree.text(element)):
        own.append(f"{tag}:contains({css_string(words)})")
    yield from own
    for form in (each for each in element.lineage() if each.tag == "form"):
        scopes = [
            f"form[{n}={css_string(v)}]"
            for n in ("id", "action")
            if _is_short(v := form.attributes.get(n, ""))
        ]
        scopes.append('form:has([type="password"])')
        yield from (f"{scope} {each}" for scope in scopes for each in (*own, tag))


def _is_short(text: str) -> bool:
    return 0 < len(text) <= 60 and text.isprintable()

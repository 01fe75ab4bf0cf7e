"""What happens to a page. A redesign keeps the watched elements; a loss takes them away and leaves decoys."""

from string import ascii_letters, digits

from tests.pagebell_content.repair.markup import tag
from tests.pagebell_content.repair.sites import WORDS, money, phrase

_RIGID = {"html", "head", "title", "table", "thead", "tbody", "tr", "ul", "ol", "dl"}
_NEXT_DIGIT = str.maketrans("123456789", "234567891")
_SWAPS = {"span": "b", "p": "div", "div": "section", "strong": "span", "h3": "h4", "ul": "div", "li": "div"}
_SWAPS |= {"dl": "div", "dt": "span", "dd": "span", "ol": "div"}


def _rename(page, new_name):
    known = {}
    for each in page.walk():
        for attribute in ("class", "id"):
            if names := each.attributes.get(attribute, "").split():
                each.attributes[attribute] = " ".join(known.setdefault(n, new_name(n)) for n in names)


def renamed(page, dice):
    _rename(page, lambda name: "-".join([dice.choice(WORDS), dice.choice([name, dice.choice(WORDS)])]))


def hashed(page, dice):
    prefix = dice.choice(["css-", "_", "x"])
    _rename(page, lambda _: prefix + "".join(dice.choices(ascii_letters + digits, k=6)))


def wrapped(page, dice):
    """Elements of one template get the same wrapper."""
    chosen = {}
    for parent in [each for each in page.walk() if each.name not in _RIGID]:
        for child in parent.tags():
            kind = child.name, child.attributes.get("class", "").partition(" ")[0]
            if chosen.setdefault(kind, child.watched or dice.random() < 0.4):
                wrapper = tag("span.inner" if parent.name in ("p", "span") else "div.wrap", child)
                parent.children[parent.children.index(child)] = wrapper


def retagged(page, dice):
    for each in page.walk():
        each.name = _SWAPS.get(each.name, each.name)


def moved(page, dice):
    """Shuffles the page's blocks and the parts of the watched one, and adds a banner. Names change too."""
    main = next(each for each in page.walk() if each.name == "main")
    for block in main.tags():
        if block.name == "div" and not block.watched:
            dice.shuffle(block.children)
    dice.shuffle(main.children)
    main.children.insert(dice.randrange(len(main.children)), tag("div.banner", phrase(dice, 5)))
    renamed(page, dice)


def combined(page, dice):
    moved(page, dice)
    for change in dice.sample([hashed, wrapped, retagged], 2):
        change(page, dice)


def _figures(page):
    texts = ((each, each.children[0]) for each in page.walk() if each.watched)
    return [each for each, text in texts if isinstance(text, str) and any(map(str.isdigit, text))]


def former_value_beside(page, dice):
    """A figure gets a new value, and the former stays, struck out by its tag or only by a style sheet."""
    struck, after = dice.choice(["del", "span.was"]), dice.randrange(2)
    for each in _figures(page):
        former, each.children = each.children[0], [each.children[0].translate(_NEXT_DIGIT)]
        if each.name != "td":
            siblings = page.parent_of(each).children
            siblings.insert(siblings.index(each) + after, tag(struck, former))
    hashed(page, dice)


def sold_out(page, dice):
    """Words stand where a figure stood. A watched text that is no figure just goes."""
    for each in _figures(page):
        each.children, each.watched = [dice.choice(["Sold out", "On request", "Back in 2 weeks"])], False
    removed(page, dice)


def _replace_watched(page, replacement):
    for each in [each for each in page.walk() if each.watched]:
        parent = page.parent_of(each)
        index = parent.children.index(each)
        parent.children[index : index + 1] = replacement()


def removed(page, dice):
    _replace_watched(page, list)
    dice.choice([renamed, hashed, combined])(page, dice)


def block_removed(page, dice):
    """The watched element goes with its row or box, so that a neighbour moves into its place."""
    for parent in {page.parent_of(each) for each in page.walk() if each.watched}:
        if parent.name != "main":
            page.parent_of(parent).children.remove(parent)
    removed(page, dice)


def advert_instead(page, dice):
    parts = [tag("span", "Gift cards from"), tag("span.price", money(dice))]
    _replace_watched(page, lambda: [tag("span.promo", *dice.sample(parts, 2))])
    dice.choice([renamed, hashed])(page, dice)


def wall(page, dice):
    """An error, login or consent page in the site's frame, under the same title."""
    main = next(each for each in page.walk() if each.name == "main")
    headline = dice.choice(["Something went wrong", "Sign in", "We value your privacy"])
    offer = tag("p", tag("span", "Subscribe for"), tag("span.price", money(dice)))
    main.children = [tag("h1", headline), tag("p", phrase(dice, 12)), offer]


def other_page(page, dice):
    """The same template and labels, about something else."""
    subject = phrase(dice, 4)
    for each in page.walk():
        each.watched = False
        if each.name in ("h1", "title"):
            each.children = [subject]
    renamed(page, dice)


REDESIGNS = (renamed, hashed, wrapped, retagged, moved, combined, former_value_beside)
LOSSES = (removed, block_removed, sold_out, advert_instead, wall, other_page)

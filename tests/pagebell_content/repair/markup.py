"""A small tree for generated pages. What is watched is known to the tree, and not written into the page."""

from dataclasses import dataclass, field
from html import escape


@dataclass(eq=False)
class Tag:
    name: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)
    watched: bool = False

    def tags(self):
        return [child for child in self.children if isinstance(child, Tag)]

    def walk(self):
        yield self
        for child in self.tags():
            yield from child.walk()

    def parent_of(self, tag):
        return next(each for each in self.walk() if tag in each.children)

    def render(self, reveal=False):
        """Only the judge gets the page with `reveal`."""
        attributes = self.attributes | ({"data-truth": "1"} if reveal and self.watched else {})
        written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
        inside = " ".join(c.render(reveal) if isinstance(c, Tag) else escape(c) for c in self.children)
        return f"<{self.name}{written}>{inside}</{self.name}>"


def tag(spec, *children, watched=False, **attributes):
    """`spec` is like `div.card.wide#main`."""
    spec, _, identifier = spec.partition("#")
    name, *classes = spec.split(".")
    named = {"id": identifier, "class": " ".join(classes)}
    attributes = {key: value for key, value in named.items() if value} | attributes
    return Tag(name, attributes, [child for child in children if child], watched)

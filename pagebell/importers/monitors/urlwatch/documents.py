"""The YAML documents of a jobs file, each read by itself, so that a broken one costs no other."""

import re
from collections.abc import Iterator

from pagebell.importers.formats.yaml import MAX_CHARACTERS, read_yaml
from pagebell_core.errors import InvalidInputError

_START = re.compile(r"^(?=---(?:\s|\Z))", re.MULTILINE)
_ANCHOR_OR_DIRECTIVE = re.compile(r"(?:^|[\s\[{,:])&[^\s&]|^%", re.MULTILINE)
_LOCATED = re.compile(r"line (\d+): (.*)", re.DOTALL)


def read_documents(text: str) -> Iterator[tuple[int, object]]:
    """Each value, or the InvalidInputError in its place, with its line."""
    if len(text) > MAX_CHARACTERS or _ANCHOR_OR_DIRECTIVE.search(text):
        # The limits on size and aliases are for a whole file, and a directive stands before its `---`.
        yield from ((document.line, document.value) for document in read_yaml(text))
        return
    above = 0
    for part in _START.split(text):
        try:
            yield from ((above + document.line, document.value) for document in read_yaml(part))
        except InvalidInputError as error:
            if not (located := _LOCATED.match(str(error))):
                raise
            yield above + int(located[1]), InvalidInputError(located[2])
        above += part.count("\n")

"""YAML that Pagebell and other programs read back alike."""

from typing import Any

import yaml

from pagebell.importers.yaml_text import plain_value

_NEVER_FOLD = 2**30


class _Dumper(yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper):  # type: ignore[misc]
    """Quotes what YAML 1.1 would take for something else, such as `no` and `08:00`."""


def _text(dumper: Any, text: str) -> yaml.Node:
    # Only double quotes can escape, and without that the rarer line breaks come back as others.
    style = '"' if not text.isprintable() else None if plain_value(text) == text else "'"
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _text)


def dump_yaml(value: object) -> str:
    """`value` holds JSON's types only."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NEVER_FOLD)

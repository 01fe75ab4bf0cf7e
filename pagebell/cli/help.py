"""How `--help` looks: plain text in sections, where each flag shows what it takes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

HelpRow = tuple[str, str, str]
"""A section's heading, a name, and what it is for."""


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_argument(each) for each in self.params if isinstance(each, TyperArgument)), "[FLAGS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_sections(formatter, _parameter_rows(self.get_params(ctx)))


class Group(TyperGroup):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["COMMAND ..."]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_sections(formatter, [*self.command_rows(), *_parameter_rows(self.get_params(ctx))])

    def command_rows(self) -> list[HelpRow]:
        return [("Commands", name, _first_sentence(command.help)) for name, command in self.commands.items()]


def _write_sections(formatter: Any, rows: Iterable[HelpRow]) -> None:
    sections = defaultdict(list)
    for heading, name, purpose in rows:
        sections[heading].append((name, purpose))
    width = max(len(name) for section in sections.values() for name, _ in section)
    for heading, section in sections.items():
        with formatter.section(heading):
            formatter.write_dl([(name.ljust(width), purpose) for name, purpose in section])


def _parameter_rows(parameters: Iterable[object]) -> Iterable[HelpRow]:
    for each in parameters:
        if isinstance(each, TyperArgument):
            yield "Arguments", _argument(each), each.help or ""
        elif isinstance(each, TyperOption) and not each.hidden:
            names = ", ".join(sorted(each.opts, key=len))
            default = "" if each.is_flag or each.default in (None, "") else f" Default: {each.default}."
            name = names if each.is_flag else f"{names} {each.metavar}"
            yield each.rich_help_panel or "Flags", name, f"{each.help}{default}"


def _argument(argument: TyperArgument) -> str:
    name = f"{argument.metavar}{'...' * (argument.nargs != 1)}"
    return name if argument.required else f"[{name}]"


def _first_sentence(text: str | None) -> str:
    return (text or "").split("\n")[0].split(". ")[0].rstrip(".") + "."

"""Rewrite a message with its target's template."""

import asyncio
import html
import json
import re
from dataclasses import dataclass, fields, replace
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from notifier.provider import Message
from notifier.rendering.fitting import one_line
from notifier.rendering.template_process import answer_request
from pagebell_core.errors import describe
from pagebell_core.logs import log
from pagebell_core.runtime.process_pool import ProcessCrashedError, ProcessPool
from pagebell_core.task.target import WEBHOOK, Target, Template

PROCESSES = 4
WAIT_SECONDS = 20
CPU_SECONDS = 1
MAX_MEMORY_BYTES = 256 * 1024**2
MAX_SUBJECT = 200
MAX_CAUSE = 150

# What writes nothing where it stands: definitions, other tags and comments.
_NO_OUTPUT = re.compile(
    r"\{%[-+\s]*(?:set\s+\w+[-\s]*%\}|macro\b).*?\bend(?:set|macro)[-+\s]*%\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL
)
_ANSWER: msgspec.json.Decoder[dict[str, str] | str] = msgspec.json.Decoder(dict[str, str] | str)
_JSON_START = re.compile(r'\{\s*["}]|\{\s+\{\{|\[\s*(["\[\]]|\{\s*")')
_ONLY_TOJSON = re.compile(r"\[?\s*\{\{(?=.*\btojson\b).*\}\}[\s,\]]*", re.DOTALL)


@dataclass(frozen=True, slots=True, kw_only=True)
class TemplatedMessage(Message):
    """A message whose `text` a template wrote, and which is to be sent without additions."""

    is_json: bool = False
    standard: Message | None = None
    """The message that the template replaced."""


class TemplateResult(Struct, frozen=True):
    message: Message
    problem: str | None = None
    """Why the template was not used."""


class _TemplateError(Exception):
    pass


class TemplateRenderer:
    def __init__(self) -> None:
        # No process is reused, so one user's template can leave nothing behind for another's.
        self._pool = ProcessPool(
            answer_request,
            size=PROCESSES,
            seconds=WAIT_SECONDS,
            cpu_seconds=CPU_SECONDS,
            max_memory_bytes=MAX_MEMORY_BYTES,
        )
        self._locks: WeakValueDictionary[Template, asyncio.Lock] = WeakValueDictionary()

    async def render(self, target: Target, message: Message) -> TemplateResult:
        """Apply the target's template. If it fails, the result is the standard message with a note."""
        if target.template is None or not (parts := _parts(target, target.template)):
            return TemplateResult(message)
        variables = {**message.payload, "subject": message.subject, "text": message.text}
        try:
            # Each template gets one process at a time, so that a slow one leaves the other processes free.
            async with self._locks.setdefault(target.template, asyncio.Lock()):
                filled = await _fill(self._pool, parts, variables)
        except _TemplateError as error:
            cause = one_line(str(error), MAX_CAUSE)
            log.warning("template failed", alert=message.id, target=target.label, cause=cause)
            return TemplateResult(_with_note(message, cause), cause)
        return TemplateResult(
            _with_template(message, filled, is_json="body" in parts and parts["body"][1] == "json")
        )


def _parts(target: Target, template: Template) -> dict[str, tuple[str, str]]:
    """Return the source and the escaping style of each part that the template writes."""
    parts = {"subject": (template.subject, "text")} if template.subject else {}
    if template.body and target.provider == WEBHOOK:
        parts["body"] = (template.body, "json" if _meant_as_json(target, template.body) else "text")
    elif template.body:
        parts |= {"body": (template.body, "text"), "html": (template.body, "html")}
    return parts


def _meant_as_json(target: Target, source: str) -> bool:
    """Tell from the header or the source whether a body is JSON. The page could influence the output."""
    for name, value in target.headers.items():
        if name.lower() == "content-type":
            return "json" in value.lower()
    written = _NO_OUTPUT.sub("", source).strip()
    return bool(_JSON_START.match(written) or _ONLY_TOJSON.fullmatch(written))


async def _fill(
    pool: ProcessPool, parts: dict[str, tuple[str, str]], variables: dict[str, Any]
) -> dict[str, str]:
    try:
        output = await pool.call(lambda: json.dumps([parts, variables]).encode())
        # The process has run a user's code, so its answer is checked JSON, and never a pickle.
        answer = _ANSWER.decode(output)
    except TimeoutError:
        raise _TemplateError("it takes too long") from None
    except (ProcessCrashedError, msgspec.DecodeError):
        raise _TemplateError("its process crashed") from None
    except OSError as error:
        raise _TemplateError(f"its process does not start: {describe(error)}") from None
    if isinstance(answer, str):
        raise _TemplateError(answer)
    if not answer.get("body", "…").strip():
        raise _TemplateError("it writes nothing")
    return answer


def _with_template(message: Message, filled: dict[str, str], is_json: bool) -> Message:
    if subject := one_line(filled.get("subject", ""), MAX_SUBJECT):
        message = replace(message, subject=subject, payload={**message.payload, "subject": subject})
    if "body" not in filled:
        return message
    kept = {field.name: getattr(message, field.name) for field in fields(Message)}
    page = f'<div style="white-space:pre-wrap">{filled["html"]}</div>' if "html" in filled else message.html
    return TemplatedMessage(
        **{**kept, "text": filled["body"], "html": page}, is_json=is_json, standard=message
    )


def _with_note(message: Message, cause: str) -> Message:
    note = f"This is the standard message, because the template failed: {cause}"
    start = body.end() if (body := re.search("<body[^>]*>", message.html)) else 0
    return replace(
        message,
        text=f"{note}\n\n{message.text}",
        html=f"{message.html[:start]}<p>{html.escape(note)}</p>{message.html[start:]}",
        payload={**message.payload, "templateError": cause},
    )

"""What a language model is asked about a change, and what it answers. `docs/model.md` describes the path."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pagebell_content.record import Record

Needs = tuple[tuple[str, ...], ...]
"""Groups of `about` wordings. A change alerts if it is about all the wordings of any one group."""
ALWAYS: Needs = ((),)
MAX_GATES = 100


def is_met(needs: Needs, denied: Collection[str]) -> bool:
    return any(not any(wording in denied for wording in group) for group in needs)


def wordings_of(needs: Needs) -> tuple[str, ...]:
    return tuple(dict.fromkeys(wording for group in needs for wording in group))


class Gate(Record, frozen=True, kw_only=True):
    """Makes an alert wait for the model's answer about one change. One gate that opens sends the alert."""

    needs: Needs = ALWAYS
    task_key: str = ""
    begin_time: int = 0
    """These two name the change's row. A gate without a row is open."""

    @property
    def question_id(self) -> str:
        return f"{self.begin_time}-{self.task_key}"


def merged_gates(earlier: Sequence[Gate], later: Sequence[Gate]) -> tuple[Gate, ...]:
    """Return the gates of two alerts that become one. An alert without any adds an open gate."""
    if not (earlier or later):
        return ()
    gates = tuple(dict.fromkeys([*(earlier or [Gate()]), *(later or [Gate()])]))
    return gates if len(gates) <= MAX_GATES else (Gate(), *gates[1 - MAX_GATES :])


class ModelAnswer(Record, frozen=True, kw_only=True):
    """Whether one diff is about one wording. The quote has been found in that diff."""

    about: str
    relevant: bool
    reason: str
    quote: str
    diff: str = ""
    """The fingerprint of the diff."""
    model: str = ""

    @property
    def sentence(self) -> str:
        finding = f"the model finds the change {'' if self.relevant else 'not '}about “{self.about}”"
        return f"{finding}: {self.reason} (it quotes “{self.quote}”)"


class ModelReport(Record, frozen=True, kw_only=True):
    """All that came of asking about one change."""

    answers: tuple[ModelAnswer, ...] = ()
    summary: str = ""
    error: str = ""
    """Why an answer or the summary is missing."""
    unjudged: bool = False
    """A wording has no answer, and so counts as met."""

    @property
    def denied(self) -> set[str]:
        return {answer.about for answer in self.answers if not answer.relevant}

    @property
    def trouble(self) -> str:
        missing = "not judged by the model" if self.unjudged else "no summary by the model"
        return self.error and f"{missing}, because {self.error}"

    @property
    def sentence(self) -> str:
        return "; ".join(self._clauses())

    def _clauses(self) -> Iterator[str]:
        yield from (answer.sentence for answer in self.answers)
        yield from [self.trouble] * bool(self.error)
        yield from [f"the model's summary: {self.summary}"] * bool(self.summary)

    def public(self) -> dict[str, Any]:
        answers = [
            {"about": each.about, "relevant": each.relevant, "reason": each.reason, "quote": each.quote}
            for each in self.answers
        ]
        return {"answers": answers, "summary": self.summary or None, "error": self.error or None}


class Consultation(Record, frozen=True, kw_only=True):
    """The model's part of a history row. It is the only part that is written after the row's commit."""

    needs: Needs = ()
    """What the change must be about for any target to be alerted."""
    about: tuple[str, ...] = ()
    wants_summary: bool = False
    before: str | None = None
    after: str | None = None
    """The hashes of the two texts whose diff the model is shown."""
    report: ModelReport | None = None
    trials: tuple[ModelAnswer, ...] = ()
    """The answers that replays have asked for, oldest first."""
    version: int = 0

    @property
    def is_pending(self) -> bool:
        return self.report is None and bool(self.about or self.wants_summary)

    @property
    def is_quiet(self) -> bool:
        return self.report is not None and not is_met(self.needs, self.report.denied)

    def public(self) -> dict[str, Any] | None:
        if self.report is None and not self.is_pending:
            return None
        return {"pending": self.is_pending, "quiet": self.is_quiet} | (self.report or ModelReport()).public()


class ModelQuestion(Record, frozen=True, kw_only=True):
    """An entry in the queue of rows that wait for the model. It is deleted once its row has the answer."""

    id: str
    task_key: str
    begin_time: int
    lease_until: int = 0
    tries: int = 0
    version: int = 0

    @classmethod
    def of(cls, task_key: str, begin_time: int) -> "ModelQuestion":
        name = Gate(task_key=task_key, begin_time=begin_time).question_id
        return cls(id=name, task_key=task_key, begin_time=begin_time)

    @property
    def rank(self) -> int:
        return self.begin_time


class ModelUsage(Record, frozen=True, kw_only=True):
    """How many requests all processes have made on one day."""

    id: str
    day: str = ""
    requests: int = 0
    secondary: int = 0
    """Those of them that were made for members' tasks and for replays."""
    version: int = 0

    @property
    def rank(self) -> int:
        return 0

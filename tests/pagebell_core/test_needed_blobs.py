"""A field of the state that names a blob must be in `needed_blobs`, or retention deletes that blob."""

from msgspec import inspect
from msgspec.structs import replace

from pagebell_core.records.state import TaskState

NOT_BLOBS = {
    "definition",  # Only compared with the task's fingerprint, like the next four.
    "pending.definition",
    "site.round.check.definition",
    "page.visit.parked.check.definition",
    "decision_state.engine.definition",
    "decision_state.baseline.validators.body_hash",  # A body is recognised by it, and is not stored.
    "decision_state.baseline.validators.log.requests.answer.body_hash",
    "decision_state.recent.text_hash",  # `notSeenFor` compares these hashes, and reads no text.
    "decision_state.recent.screenshot_hash",
}


def filled(kind, path, named):
    """Build a value in which every text is its own path, and note the paths that look like a blob's name."""
    match kind:
        case inspect.UnionType():
            return filled(kind.types[0], path, named)
        case inspect.VarTupleType():
            return (filled(kind.item_type, path, named),)
        case inspect.StructType() if path.count("log") < 2:  # A log's answers could hold logs again.
            parts = {each.name: filled(each.type, (*path, each.name), named) for each in kind.fields}
            return kind.cls(**parts)
        case inspect.StrType():
            if path[-1].endswith(("hash", "hashes", "definition", "blob", "blobs")):
                named.add(".".join(path))
            return ".".join(path)
    return None


def test_every_field_that_names_a_blob_is_needed():
    named = set()
    state = filled(inspect.type_info(TaskState), (), named)
    assert state.needed_blobs == named - NOT_BLOBS
    assert named >= NOT_BLOBS
    assert replace(TaskState.new("i:1"), definition="a").needed_blobs == set()

"""Accept a page that checks take for a login, an error or another substitute as a task's new baseline."""

from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.ownership import require_visible
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.task.documents import TaskDocument


async def accept_page(context: Context, document: TaskDocument) -> None:
    """Have the task's next check take the page that its last one refused, and drop the doubts about it.

    Raises InvalidInputError if there is neither.
    """
    require_visible(context.actor, document)

    def accept(state: TaskState) -> TaskState:
        remembered = state.decision_state
        if not (remembered.refused or remembered.doubts):
            raise InvalidInputError("the task's last check refused no page, so there is nothing to accept")
        return state.remember(replace(remembered, accepted=remembered.refused, doubts=()))

    await change_states(context.store, [document.key], accept)

"""Accept a page that checks take for a login, an error or another substitute as a task's new baseline."""

from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.ownership import require_visible
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.task.documents import TaskDocument


async def accept_page(context: Context, document: TaskDocument) -> None:
    """Have the task's next check take the page that its last one refused. Raises InvalidInputError."""
    require_visible(context.actor, document)

    def accept(state: TaskState) -> TaskState:
        if (refused := state.decision_state.refused) is None:
            raise InvalidInputError("the task's last check refused no page, so there is nothing to accept")
        return state.remember(replace(state.decision_state, accepted=refused))

    await change_states(context.store, [document.key], accept)

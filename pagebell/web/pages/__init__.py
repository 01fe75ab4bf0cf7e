"""The dashboard's pages."""

from pagebell.web.pages import (
    accounts,
    changes,
    editor,
    picker,
    system,
    task,
    task_diff,
    tasks,
    transfer,
)

_MODULES = (
    accounts,
    changes,
    editor,
    picker,
    transfer,
    system,
    tasks,
    task,
    task_diff,
)
ROUTERS = [module.router for module in _MODULES]

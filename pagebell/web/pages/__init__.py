"""The dashboard's pages."""

from pagebell.web.pages import (
    accounts,
    changes,
    editor,
    exporting,
    importing,
    picker,
    system,
    task,
    task_alerts,
    task_diff,
    task_noise,
    tasks,
)

_MODULES = (
    accounts,
    changes,
    editor,
    picker,
    exporting,
    importing,
    system,
    tasks,
    task,
    task_alerts,
    task_diff,
    task_noise,
)
ROUTERS = [module.router for module in _MODULES]

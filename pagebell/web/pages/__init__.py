"""The dashboard's pages."""

from pagebell.web.pages import accounts, changes, editor, exporting, importing, picker, system, task, tasks

_MODULES = (accounts, changes, editor, picker, exporting, importing, system, tasks, task)
ROUTERS = [module.router for module in _MODULES]

"""The dashboard's pages."""

from pagebell.web.pages import accounts, changes, editor, importing, system, task, tasks

ROUTERS = [module.router for module in (accounts, changes, editor, importing, system, tasks, task)]

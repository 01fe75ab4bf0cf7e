"""Views of targets, which `pagebell.operations.target_views` defines."""

from pagebell.operations.target_views import TargetView as TargetView
from pagebell.operations.target_views import view_task_targets as view_task_targets

"""Task types: the contract, and finding one by name."""

from ..forms import Choice, Form, UnusableReply, Writing
from .metrics import Metric
from .registry import DEFAULT_TASK, TaskSpec, load_task
from .right_or_wrong import RightOrWrong
from .task import Grounds, Task

__all__ = [
    "DEFAULT_TASK",
    "Choice",
    "Form",
    "Grounds",
    "Metric",
    "RightOrWrong",
    "Task",
    "TaskSpec",
    "UnusableReply",
    "Writing",
    "load_task",
]

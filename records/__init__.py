"""Logs, exercises and concepts, and the readers that make them."""

from .answer import Answer, Target
from .conversion import convert
from .errors import InputError, WhyktError
from .exercise import Bank, Concept, Exercise, TestCase
from .log import Log
from .queries import Queries
from .read import LogSource, Source, read_log
from .read_summary import ReadSummary
from .verdicts import Verdicts

__all__ = [
    "Answer",
    "Bank",
    "Concept",
    "Exercise",
    "InputError",
    "Log",
    "LogSource",
    "Queries",
    "ReadSummary",
    "Source",
    "Target",
    "TestCase",
    "Verdicts",
    "WhyktError",
    "convert",
    "read_log",
]

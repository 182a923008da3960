"""Logs, exercises and concepts, and the readers that make them."""

from ..utils.errors import InputError, WhyktError
from .conversion import convert
from .exercise import Bank, Concept, Exercise, TestCase
from .log import Answer, Clock, Log
from .queries import Queries, Target
from .read import LogSource, read_log
from .read_summary import ReadSummary
from .readers.options import ReadKeywords, Source
from .verdicts import Verdicts

__all__ = [
    "Answer",
    "Bank",
    "Clock",
    "Concept",
    "Exercise",
    "InputError",
    "Log",
    "LogSource",
    "Queries",
    "ReadKeywords",
    "ReadSummary",
    "Source",
    "Target",
    "TestCase",
    "Verdicts",
    "WhyktError",
    "convert",
    "read_log",
]

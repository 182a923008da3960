"""The parameters that routes share. Ids go in the query, where they may hold any character."""

from typing import Annotated

from fastapi import Query
from pydantic import AfterValidator

from ...records.spelling import narrow
from ..fields import QueryId

DEFAULT_COURSE = "default"

Course = Annotated[QueryId, Query(description="Each course has its own ids and statistics.")]
Student = Annotated[QueryId, AfterValidator(narrow), Query(examples=["ann"])]
Exercise = Annotated[QueryId, Query(examples=["q1"])]

"""What every `ForkedServer` would load as it starts. The process that forks them imports this."""

import alembic.command  # noqa: F401
import langchain_openai  # noqa: F401
import pytest  # noqa: F401
import uvicorn  # noqa: F401

import whykt.cli
import whykt.service.app  # noqa: F401
from whykt import models
from whykt.service.student_cache import warm_up

warm_up(models.create("evidence"))

"""Loads a checkpoint onto the best device, in the fastest sound precision."""

import os
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from ..records.errors import InputError
from ..records.hardware import hardware
from ..records.progress import working
from .checkpoint import Checkpoint


@working("Loading the language model")
def load_weights(checkpoint: Checkpoint) -> tuple[Any, Any]:
    """The model and its tokenizer. Code that comes with a model is never run."""
    _leave_a_core_free()
    device, dtype = hardware()
    bars = logging.is_progress_bar_enabled()
    try:
        tokenizer = _load(AutoTokenizer, checkpoint)
        model, report = _load(
            AutoModelForCausalLM, checkpoint, dtype=dtype, output_loading_info=True
        )
    except Exception as error:  # each file format has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{checkpoint.source}: can't load it as a chat model: {cause}") from error
    finally:
        if bars:
            logging.enable_progress_bar()
    if report["missing_keys"] or len(tokenizer) < 100:  # transformers makes up what is missing
        raise InputError(f"{checkpoint.source}: its weights or its tokenizer are incomplete.")
    return model.to(device).eval().requires_grad_(False), tokenizer


def _load(kind: Any, checkpoint: Checkpoint, **settings: Any) -> Any:
    """From disk, quietly; or else from the hub, with progress bars."""
    settings["trust_remote_code"] = False
    if checkpoint.on_hub:
        settings["revision"] = checkpoint.version
    try:
        logging.disable_progress_bar()
        return kind.from_pretrained(checkpoint.source, local_files_only=True, **settings)
    except (OSError, ValueError):
        if not checkpoint.on_hub:
            raise
    logging.enable_progress_bar()
    return kind.from_pretrained(checkpoint.source, **settings)


def _leave_a_core_free() -> None:
    """torch's threads spin while they wait for each other, so one busy core stalls them all."""
    if "OMP_NUM_THREADS" not in os.environ:
        usable = getattr(os, "sched_getaffinity", None)
        cores = len(usable(0)) if usable else os.cpu_count() or 1
        torch.set_num_threads(max(1, min(torch.get_num_threads(), cores - 1)))

"""Erasing what whykt keeps on this machine about students."""

from ..llm import clear_cache, erase_replies
from .held_out import clear_fits
from .runs import delete_runs


def clean_runs(
    older_than: float | None = None, student: str | None = None, *, cache: bool = False
) -> int:
    """Erase stored runs, by default all of them, and return how many.

    Args:
        older_than: Only runs older than this many days.
        student: Only this student's runs, and those in which they are a peer. With no age given,
            cached replies to prompts with their records go too, and all cached fits.
        cache: Also erase all cached LLM replies and fits.

    Example:
        >>> clean_runs(student="s1")  # doctest: +SKIP
    """
    count = delete_runs(older_than, student)
    whole_student = student is not None and older_than is None
    if cache:
        clear_cache()
    elif whole_student:
        erase_replies(str(student))
    if cache or whole_student:
        clear_fits()
    return count

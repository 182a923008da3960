"""A sensible exercise to predict, for callers who haven't named one."""

import numpy as np

from ..records import Exercise, Log


class TargetChooser:
    """Prefers what the class did next, then any new exercise, then one to try again."""

    def __init__(self, log: Log) -> None:
        self.log = log
        steps = np.flatnonzero(log.position > 0)
        steps = steps[np.argsort(log.exercise[steps - 1], kind="stable")]
        self._from, self._to = log.exercise[steps - 1], log.exercise[steps]
        self._popularity = np.bincount(log.exercise, minlength=len(log.bank))

    def choose(self, student: str) -> tuple[Exercise, str]:
        """The exercise, and why it was chosen."""
        log, code = self.log, self.log.student_code(student)
        own = slice(*log.starts[code : code + 2])
        done = log.exercise[own]
        new = np.ones(len(log.bank), dtype=bool)
        new[done] = False
        following = self._to[slice(*np.searchsorted(self._from, [done[-1], done[-1] + 1]))]
        followed = np.bincount(following, minlength=len(new)) * new
        if followed.any():
            latest = log.bank[done[-1]].id
            why = f"it is new to the student, and classmates often did it after exercise {latest}"
            return log.bank[followed.argmax()], why
        if new.any():
            choice = np.where(new, self._popularity, -1).argmax()
            return log.bank[choice], "it is the most answered of those new to the student"
        latest = dict(zip(done.tolist(), enumerate(log.correct[own].tolist()), strict=True))
        wrong = [row for row, correct in latest.values() if not correct]
        if wrong:
            return log.bank[done[max(wrong)]], "none is new, and it is the latest still wrong"
        return log.bank[done[-1]], "none is new or still wrong, and it is the student's latest"

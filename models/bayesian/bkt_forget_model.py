"""BKT with forgetting (Khajah, Lindsey and Mozer, 2016)."""

from .predictors import BKT


class ForgettingBKT(BKT):
    """A known concept may be lost between one opportunity and the next."""

    name = "bkt-forget"
    forgets = True

"""Idempotency: a record of each post that came with a key."""

import json
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, text

from .errors import Conflict
from .prepared import quickly
from .tables import answers, receipts

_CLAIM = text(
    "INSERT INTO whykt_receipts (receipt, digest, answers) VALUES (:receipt, :digest, :answers) "
    "ON CONFLICT (receipt) DO NOTHING RETURNING receipt"
)


class Repeated(Exception):
    """The same rows came with this key before, and have these `ids`."""

    def __init__(self, ids: list[str]) -> None:
        self.ids = ids


class Receipt(NamedTuple):
    """Only hashes are stored, since a key may itself name a student."""

    id: str
    digest: str

    @classmethod
    def of(cls, course: str, key: str, *body: Any) -> "Receipt":
        return cls(_digest(course, key), _digest(*body))

    def claim(self, connection: Connection, ids: list[str]) -> None:
        """Record the post, or raise if its key has been used."""
        values = {"receipt": self.id, "digest": self.digest, "answers": " ".join(ids)}
        while not quickly(connection, _CLAIM, values):
            this = select(receipts).where(receipts.c.receipt == self.id)
            for earlier in connection.execute(this).all():  # none if it was erased just now
                if earlier.digest == self.digest:
                    raise Repeated(earlier.answers.split())
                erased = "for answers of which some have since been erased"
                how = "with a different body" if earlier.digest else erased
                raise Conflict(f"This Idempotency-Key was used {how}. Nothing was stored.")


def erase_receipts(connection: Connection, key: str) -> None:
    """Those of a student. One that other students share stays in use, with only their part."""
    theirs = receipts.c.receipt.in_(select(answers.c.receipt).where(answers.c.key == key))
    for receipt in connection.execute(select(receipts).where(theirs)).all():
        this = receipts.c.receipt == receipt.receipt
        if others := [each for each in receipt.answers.split() if not each.startswith(key)]:
            kept = receipts.update().values(digest=None, answers=" ".join(others))
            connection.execute(kept.where(this))
        else:
            connection.execute(receipts.delete().where(this))


def _digest(*values: Any) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()[:32]

"""Idempotency keys: a record of each post that came with one, so that a repeat counts once."""

import json
from hashlib import sha256
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, select, text

from .errors import ConflictError
from .tables import answers, receipts

_INSERT_IF_NEW = text("""
    INSERT INTO whykt_receipts (receipt, digest, answers) VALUES (:receipt, :digest, :answers)
    ON CONFLICT (receipt) DO NOTHING
    RETURNING receipt
""")


class RepeatedPostError(Exception):
    """The same rows came with this key before. Raising it rolls the repeat back.

    Args:
        ids: The ids that the rows were given the first time.
    """

    def __init__(self, ids: list[str]) -> None:
        self.ids = ids


class IdempotencyRecord(NamedTuple):
    """Only hashes are stored, since a key may itself name a student.

    Attributes:
        id: A hash of the course and the key.
        digest: A hash of the rows.
    """

    id: str
    digest: str

    @classmethod
    def of(cls, course: str, key: str, *body: Any) -> Self:
        """The record of a post. `body` is JSON values that tell it from any other."""
        return cls(digest(course, key), digest(*body))

    def save(self, connection: Connection, ids: list[str]) -> None:
        """Record the post, whose answers have these ids.

        Raises:
            RepeatedPostError: The key was used for the same rows.
            ConflictError: The key was used for other rows.
        """
        values = {"receipt": self.id, "digest": self.digest, "answers": " ".join(ids)}
        while connection.scalar(_INSERT_IF_NEW, values) is None:
            earlier = connection.execute(select(receipts).filter_by(receipt=self.id)).first()
            if earlier is None:
                continue  # it was erased just now
            if earlier.digest == self.digest:
                raise RepeatedPostError(earlier.answers.split())
            if earlier.digest is None:
                how = "for answers of which some have since been erased"
            else:
                how = "with a different body"
            raise ConflictError(f"This Idempotency-Key was used {how}. Nothing was stored.")


def erase_idempotency_records(connection: Connection, student_key: str) -> None:
    """Erase a student's records. One that others share keeps their ids, and its key stays used."""
    theirs = receipts.c.receipt.in_(select(answers.c.receipt).where(answers.c.key == student_key))
    for record in connection.execute(select(receipts).where(theirs)).all():
        this_record = receipts.c.receipt == record.receipt
        other_ids = [each for each in record.answers.split() if not each.startswith(student_key)]
        if other_ids:
            kept = receipts.update().values(digest=None, answers=" ".join(other_ids))
            connection.execute(kept.where(this_record))
        else:
            connection.execute(receipts.delete().where(this_record))


def digest(*values: Any) -> str:
    """A hash of JSON values, as 32 hexadecimal digits. Stored rows depend on its exact form."""
    return sha256(json.dumps(values).encode()).hexdigest()[:32]

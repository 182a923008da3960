"""Which of a table's unused columns are kept for tasks: all that don't identify the student."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from ..other_columns import HEADER_PREFIX, OtherColumns, StoredColumn
from .arrow import compute, dictionary_encode, is_text
from .formats import LogFormat
from .headers import FIRST_NAMES, LAST_NAMES, LOG, header_key
from .options import ReadOptions
from .table import InputColumn, InputTable

_IDENTITY_KEYS = frozenset(f"{LOG['student']} {FIRST_NAMES} {LAST_NAMES} id".split())
_PERSON = "student|user|learner|pupil|candidate|participant|respondent|child|parent|guardian"
# Sought in a header's words, which are in lower case and separated by single spaces.
_IDENTITY_WORDS = re.compile(
    rf"\b({_PERSON})( ?s)? ?(\w+ )?(name|id|uid|uuid|guid|number|no)s?\b"
    rf"|\b(name|id) of (the )?({_PERSON})\b"
    r"|\b(first|middle|last|given|family|full|display|preferred|legal|nick|sur|fore) ?names?\b"
    r"|\b(e ?mail\w*|(tele)?phone\w*|(mobile|cell) (number|no)|(ip ?)?address|ip|(post|zip) ?code"
    r"|birth\w*|dateofbirth|dob|ssn|passport|national id|login|sis|initials)\b"
    r"|姓名|学号|邮箱|电话|手机|身份证"
)
_EMAIL_ADDRESS = r"^\s*[^@\s]+@[^@\s]+\.[^@\s]+\s*$"
_SAMPLE_ROWS = 50_000


def keep_unused(
    table: InputTable, unused: tuple[str, ...], log_format: LogFormat, options: ReadOptions
) -> OtherColumns:
    """The columns with these headers, in the form that takes least time and memory to keep."""
    left_out = {*map(header_key, options.ignore), *log_format.consumed.split()}
    left_out |= {*log_format.roles["student"].split(), *_IDENTITY_KEYS}
    kept: dict[str, InputColumn] = {}
    for column in table.columns:
        header = column.header.removeprefix(HEADER_PREFIX)
        wanted = column.header in unused and header_key(header) not in left_out
        if wanted and not (_names_identity(header) or _holds_email_addresses(column)):
            kept[_unused_name(header, kept)] = column
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # Arrow works outside Python's lock
        stored = dict(zip(kept, pool.map(_stored, kept.values()), strict=True))
    return OtherColumns.of_table(stored, len(table))


def _names_identity(header: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())
    return _IDENTITY_WORDS.search(" ".join(words)) is not None


def _holds_email_addresses(column: InputColumn) -> bool:
    """Whether most of the first cells that aren't blank are e-mail addresses."""
    if not is_text(column.data):
        return False
    cells = column.data[:_SAMPLE_ROWS].unique()
    addresses = compute.match_substring_regex(cells, _EMAIL_ADDRESS).true_count
    return 2 * addresses > compute.match_substring_regex(cells, r"\S").true_count


def _unused_name(header: str, taken: dict[str, InputColumn]) -> str:
    """A second column with the header "note" becomes "note (2)"."""
    name, number = header, 1
    while name in taken:
        number += 1
        name = f"{header} ({number})"
    return name


def _stored(column: InputColumn) -> StoredColumn:
    data, escaped = column.data, column.table.escaped
    if not is_text(data):  # copied, as it may share its memory with the caller's DataFrame
        return StoredColumn(pa.concat_arrays(data.chunks or [pa.array([], data.type)]))
    sample = data[:_SAMPLE_ROWS]
    if 2 * len(sample.unique()) > len(sample) or data.nbytes >= 2**31:  # one array's limit
        return StoredColumn(data, escaped=escaped)
    codes, values = dictionary_encode(data)
    return StoredColumn(values, codes, escaped)

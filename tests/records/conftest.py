import textwrap

import pytest

from whykt.records import InputError, read_log


@pytest.fixture
def write(tmp_path):
    """Write indented text to a file, and give its path."""

    def write(text, name="log.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(text).removeprefix("\n").encode(encoding))
        return path

    return write


@pytest.fixture
def read(write):
    return lambda text, name="log.csv", **options: read_log(write(text, name), **options)


@pytest.fixture
def refusal(read):
    """The message with which a text is refused."""

    def refusal(text, name="log.csv", **options):
        with pytest.raises(InputError) as caught:
            read(text, name, **options)
        assert name in str(caught.value)
        return str(caught.value)

    return refusal

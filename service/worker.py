"""The child process that runs one job: `python -m whykt.service.worker`.

It reads the job as one line of JSON from standard input, and writes the result to standard output.
The server keeps that input open. The system closes it when the server ends, however that happens,
and the worker then ends too.
"""

import json
import os
import signal
import sys
from threading import Thread


def main() -> None:
    """Run the job, and exit with 0 or with one of the codes that `jobs` defines."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the server's Ctrl-C reaches its children too
    from_server, to_server = _take_pipes()
    with os.fdopen(from_server, "rb", closefd=False) as pipe:
        request = pipe.readline()
    if not request.endswith(b"\n"):
        return  # the server has ended already
    Thread(target=_exit_when_closed, args=(from_server,), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)

    from .jobs import perform  # only now, since importing takes seconds

    exit_code, result = perform(**json.loads(request))
    with os.fdopen(to_server, "wb") as pipe:
        pipe.write(result)
    sys.exit(exit_code)


def _take_pipes() -> tuple[int, int]:
    """Move the server's pipes off the standard streams, and return their descriptors.

    A library that prints would damage the result. On Windows, a library that is being loaded
    waits for any read of standard input to finish.
    """
    from_server, to_server = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return from_server, to_server


def _exit_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    main()

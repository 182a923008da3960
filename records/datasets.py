"""Public data sets by name: downloaded once from a fixed commit, and checked by hash."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..utils.errors import WhyktError
from ..utils.home import cache_folder
from ..utils.output import replacing
from .text import MAX_BYTES

_ADDRESS = "https://raw.githubusercontent.com"
_PAPER = (
    "LeavesLi1015/Explainable-Few-shot-Knowledge-Tracing/"
    "443a1ba1b584cef76442de220b81ef54916b4954/datasets"
)
_SPLITS = "theophilee/learner-performance-prediction/a7ae193aa6957003a764aed7c95b07666fd4f1da/data"


@dataclass(frozen=True)
class DataSet:
    """`files` gives the git blob id of each file in `folder`, which is under the base address."""

    credit: str
    folder: str
    files: dict[str, str]


DATA_SETS = {
    "frcsub": DataSet(
        "FrcSub, by K. Tatsuoka, with the Q-matrix of de la Torre and Douglas",
        f"{_PAPER}/sparse/FrcSub",
        {
            "recordings.jsonl": "0634b88166b67927db6a49129abd84b11d991ad0",
            "sparse_exercise_info.jsonl": "3b4ee5c86bc0babed1af5cb0388209416551a024",
        },
    ),
    "moocradar": DataSet(
        "MOOCRadar, by THU-KEG",
        f"{_PAPER}/moderate/MOOCRadar",
        {
            "recordings.jsonl": "d433785ef0e261e74e13d584844a3705bfaed602",
            "moderate_exercise_info.jsonl": "a0c2f6a751d8a58ed569ec343ef0bc7caeac880e",
        },
    ),
    "xes3g5m": DataSet(
        "XES3G5M, by TAL Education",
        f"{_PAPER}/moderate/XES3G5M",
        {
            "recordings.jsonl": "12508d49084d06dbcbec016fdb1eae240370e801",
            "moderate_exercise_info.jsonl": "798982135b27895b18156b95a43bfc14fb2f1a22",
        },
    ),
    "assist09": DataSet(
        "ASSISTments 2009-10, by ASSISTments at WPI, as split in learner-performance-prediction",
        f"{_SPLITS}/assistments09",
        {
            "preprocessed_data_train.csv": "477799a439f143d39ca9ca725a0e2ac31d70b3f0",
            "preprocessed_data_test.csv": "85259c1ac7d4c62cba2190891a5c108898a2c8ab",
        },
    ),
    "statics": DataSet(
        "Statics 2011, by OLI at Carnegie Mellon, as split in learner-performance-prediction",
        f"{_SPLITS}/statics",
        {
            "preprocessed_data_train.csv": "9c34a7cd8314f83d83305b5c8dfd2b7f35bed94e",
            "preprocessed_data_test.csv": "92e523fe7c87eac8e09230c2a5b5820997a8a948",
        },
    ),
}


def blob_id(content: bytes) -> str:
    """What `git hash-object` gives."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def fetch(name: str) -> Path:
    """The folder that holds a data set, after downloading what is missing or damaged."""
    data_set, folder = DATA_SETS[name], cache_folder(f"data/{name}")
    base = f"{(os.environ.get('WHYKT_DATA_URL') or _ADDRESS).rstrip('/')}/{data_set.folder}"
    wanted = {
        file: blob
        for file, blob in data_set.files.items()
        if not ((folder / file).is_file() and blob_id((folder / file).read_bytes()) == blob)
    }
    if wanted:
        print(f"Downloading {data_set.credit}. Its makers' terms apply.", file=sys.stderr)
    for file, blob in wanted.items():
        try:
            content = _download(f"{base}/{file}")
            if blob_id(content) != blob:
                raise ValueError(f"{file} is not the published file: its hash differs")
        except (OSError, ValueError) as error:
            addresses = "".join(f"\n  {base}/{each}" for each in wanted)
            cause = f"can't be downloaded ({getattr(error, 'reason', error)})"
            raise WhyktError(f"{name}: {cause}. Put these files in {folder}:{addresses}") from error
        with replacing(folder / file) as scratch:
            scratch.write_bytes(content)
    return folder


def _download(address: str) -> bytes:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    from tqdm import tqdm

    content = bytearray()
    try:
        with urlopen(address, timeout=30) as reply:
            name = PurePosixPath(address).name
            size = int(reply.headers.get("Content-Length", 0))
            with tqdm(desc=name, total=size, unit="B", unit_scale=True) as bar:
                while len(content) <= MAX_BYTES and (block := reply.read(2**16)):
                    content += block
                    bar.update(len(block))
    except HTTPError as error:
        error.close()
        raise
    except HTTPException as error:
        raise OSError("the reply was cut short") from error
    return bytes(content)

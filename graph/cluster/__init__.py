"""Running jobs in this process or on a Ray cluster. Ray loads only if an address is given.

| File | Runs in | Its job |
|---|---|---|
| `workers` | The caller | The interface, and jobs without a cluster. |
| `scheduler` | The caller | Sends jobs, and gives their results in order. |
| `connection` | The caller | Checks the address, and starts the driver's process. |
| `driver` | A child process | Makes the calls to Ray. |
| `job` | A worker | Runs one job. |
| `serialization`, `embeddings`, `installed` | Both ends | Pickles, vectors and versions. |
"""

from .workers import Workers, workers_at

__all__ = ["Workers", "workers_at"]

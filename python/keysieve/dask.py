"""Runs dedup, count, intersect, subtract or filter build on a Dask cluster, with the arguments of the
keysieve command. Without an address it starts a cluster on this machine.
"""

import argparse
import contextlib
import importlib
import os
import signal
import sys
from typing import Any

from . import _core
from ._errors import UsageError


def _connect(address: str | None, opened: contextlib.ExitStack) -> Any:
    distributed = importlib.import_module("distributed")
    if address is None:
        address = opened.enter_context(distributed.LocalCluster(dashboard_address="127.0.0.1:0"))
    return opened.enter_context(distributed.Client(address))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m keysieve.dask", description=__doc__)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="such as tcp://head-node:8786")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("name a command")
    try:
        from ._cluster import Cluster
    except ModuleNotFoundError as error:
        parser.exit(1, f"keysieve: {error}; run: pip install 'keysieve[dask]'\n")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.ExitStack() as opened:
            cluster = Cluster(lambda: _connect(arguments.scheduler, opened))
            _core.run_words([os.fsencode(word) for word in arguments.command], cluster)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:  # noqa: BLE001 (Dask has many of its own)
        message = getattr(error, "_cli_message", "") or str(error) or type(error).__name__
        print(f"keysieve: {message}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

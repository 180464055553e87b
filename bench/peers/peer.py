"""One job in a query engine: peer.py ENGINE JOB OUTPUT INPUT [OTHER]

Prints JSON: any counts, and the job's seconds. Those leave out the start of Python and of the
engine, which a program that runs many jobs pays only once.
"""

import importlib
import json
import sys
import time


def main(engine: str, *arguments: str) -> None:
    module = importlib.import_module(f"peer_{engine}")
    start = time.perf_counter()
    counts = module.run(*arguments)
    print(json.dumps({**counts, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])

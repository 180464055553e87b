"""The keysieve command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # The program ends itself by the signal, once it has removed its temporary files.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.main([os.fsencode(word) for word in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

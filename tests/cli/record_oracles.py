"""What the tests of input formats expect, worked out without the program."""

import csv
import hashlib
import io
import subprocess


def key_of(*fields):
    parts = [f.encode(errors="surrogatepass") if isinstance(f, str) else f for f in fields]
    return parts[0] if len(parts) == 1 else b"".join(b"%d:%s" % (len(p), p) for p in parts)


def md5_of(key):
    return "" if key is None else hashlib.md5(key).hexdigest()


def digests(keys):
    """The output of `fingerprint --only`. None is a record without a key."""
    return "".join(md5_of(key) + "\n" for key in keys).encode()


def csv_rows(content, **dialect):
    return [row for row in csv.reader(io.StringIO(content.decode(), newline=""), **dialect) if row]


def zstd(content, *options):
    words = ["zstd", "-q", "-c", *options]
    return subprocess.run(words, input=content, capture_output=True, check=True).stdout

"""URL keys: the documented rules, a plain reimplementation of them, and w3lib."""

import hashlib
import random
import re
import shutil
import string
from urllib.parse import quote, unquote, unquote_to_bytes

from harness import DATA, needs_data
from helpers import GOLDEN, ProcessCase
from manual import sections_of
from w3lib.url import canonicalize_url

UNRESERVED = (string.ascii_letters + string.digits + "-._~").encode()
PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21}
SHAPE = re.compile(
    r"([a-zA-Z][a-zA-Z0-9+.-]*)://([^/?#@\[\]]*@)?([^/?#@:\[\]]+|\[::[0-9A-Fa-f]\])(?::([0-9]*))?"
    r"(/[^?#]*)?(?:\?([^#]*))?(?:#(.*))?"
)


def escapes(text):
    def normal(found):
        byte = unquote_to_bytes(found[0])
        return byte.decode() if len(byte) == 1 and byte in UNRESERVED else quote(byte, safe="")

    return re.sub(r"%[0-9a-fA-F]{2}|[^A-Za-z0-9._~:/?@!$&'()*+,;=-]", normal, text or "")


def fold_host(host):
    parts = re.split("(%[0-7][0-9A-F])", escapes(host))
    return "".join(
        part if part[:1] == "%" and part[1] < "8" else escapes(unquote(part).lower())
        for part in parts
    )


def normal(url, dropped="$.", version=2):
    if not (found := SHAPE.fullmatch(url)):
        return url
    scheme, user, host, port, path, query, fragment = found.groups()
    scheme = scheme.lower()
    if version > 1 and (scheme not in PORTS or re.search(r"[\\\t]| $", url)):
        return url
    host = (
        host.lower()
        if host[0] == "["
        else fold_host(host)
        if version > 1
        else escapes(escapes(host).lower())
    )
    port = f":{int(port)}" if port and int(port) != PORTS.get(scheme) else ""
    segments, kept = escapes(path or "/").split("/")[1:], []
    for segment in segments + ([""] if segments[-1] in (".", "..") else []):
        if segment == "..":
            kept = kept[:-1]
        elif segment != ".":
            kept.append(segment)
    path = "/".join(kept)
    parameters = [
        p for p in escapes(query).split("&") if p and not re.fullmatch(dropped, p.split("=")[0])
    ]
    if version == 1 or all(re.match("((?!%5[BD])[^=])*=", p) for p in parameters):
        parameters.sort(key=lambda p: p.split("=")[0])
    route = (fragment or "").partition(":~:")[0]
    route = f"#{escapes(route)}" if version > 1 and re.search("^!|[/?=]", route) else ""
    if version > 1:
        path = re.sub(
            ";([^;/=]*)=[^;/]*", lambda p: "" if re.fullmatch(dropped, p[1]) else p[0], path
        )
    query = "&".join(parameters)
    return f"{scheme}://{escapes(user)}{host}{port}/{path}{'?' if query else ''}{query}{route}"


def generated(count, seed):
    pick = random.Random(seed)
    starts = ["http://a.example", "https://" + "long-" * 14 + "host.example"] * 9
    starts += [
        "HTTP://A.Example",
        "http://a.example:80",
        "https://a.example:0443",
        "ftp://U:%7e@h:",
    ]
    starts += [
        "http://[::A]:81",
        "http://É%41",
        "http://",
        "http://h:x",
        "h ttp://h",
        "h%74tp://h",
        "a/b://c",
        "S3://Bucket",
        "",
    ]
    plain = ["/", "/", "a", "B", "?", "&", "=", "a=1", "b=2", "x" * 29, "utm_x=1"]
    odd = [
        *"./#% é[]|+;~!_\\\t@:",
        "/.",
        "/..",
        "%2e",
        "%2F",
        "%2f",
        "%41",
        "%C3%A9",
        "%4",
        "%%34%31",
    ]
    for _ in range(count):
        pieces = pick.choices(plain * pick.choice([1, 30]) + odd, k=pick.randrange(9))
        yield pick.choice(starts) + pick.choice(["/", "/", "/", ""]) + "".join(pieces)


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


# Whether it is we who merge, and what shows a pair to be of the kind.
KINDS = {
    "Ports": (True, r"//[^/\n]*:\d*([/?#\n]|$)"),
    "Odd hosts": (None, r"//[^/\n]*[^\w./?#\n-]"),
    "No URL": (False, r"(^|\n)(?!(?i:https?|ftp)://[^/?#\n])"),
    "Cleaning": (None, r"[\t\\]| (#|\n|$)"),
    "Semicolons": (None, ";"),
    "Routes": (False, "#(!|.*[/?=])"),
    "Queries": (False, r"\?[^#\n]"),
    "Escapes": (None, r"[%\[\]|]"),
}
PAIRS = ["http://h/?q=1&q=2", "http://h/?q=2&q=1", "http://h/%3A", "http://h/:"]


class Urls(ProcessCase):
    def digests(self, urls, *args, **options):
        text = "".join(f"{url}\n" for url in urls).encode()
        return (
            self.run_ok("fingerprint", "--only", "--url", *args, stdin=text, **options)
            .decode()
            .split()
        )

    def assert_forms(self, urls, forms, *args, **options):
        for url, found, form in zip(urls, self.digests(urls, *args, **options), forms, strict=True):
            self.assertEqual(found, md5(form), f"{url!r} should be {form!r}")

    def test_the_documented_cases(self):
        sections = sections_of("docs/urls.md")
        cases = re.findall(
            r"\| `([^`]+)` \| `([^`]+)` \|$", sections["The normal form"], re.MULTILINE
        )
        self.assertGreater(len(cases), 9)
        self.assert_forms(*zip(*cases, strict=True))
        pairs = re.findall(
            r"\| `([^`]+)` \| `([^`]+)` \|$", sections["What stays apart"], re.MULTILINE
        )
        self.assertGreater(len(pairs), 9)
        for pair in pairs:
            self.assertEqual(len(set(self.digests(pair))), 2, pair)

    def test_generated_urls_on_each_instruction_set(self):
        urls = list(generated(20_000, 1))
        forms = [normal(url) for url in urls]
        sets = re.search(r"available: (.*)\)", self.run_ok("--version").decode())[1]
        for name in sets.split(", "):
            self.assert_forms(urls, forms, env={"KEYSIEVE_ISA": name})
        self.assert_forms(forms, forms)
        self.assert_forms(urls, forms, backend="simulated")
        dropped = ("--drop-param=utm_*", "--drop-param=*x*x", "--drop-param=[]")
        self.assert_forms(urls, [normal(url, "utm_.*|.*x.*x|%5B%5D") for url in urls], *dropped)

    def test_what_is_too_long_counts_by_its_bytes(self):
        urls = ["HTTP://a/" + "x" * 65_528, "HTTP://" + "a" * 1018, "HTTP://a/" + "../" * 21_000]
        self.assert_forms(urls, [urls[0], urls[1], "http://a/"])

    def test_records_keep_their_bytes_in_each_format(self):
        pair = "HTTP://A/?b=1&a=2#top", "http://a:80?a=2&b=1"
        for name, head, row in (
            ("t.txt", "", "{}\n"),
            ("t.csv", "u,n\n", "{},1\n"),
            ("t.jsonl", "", '{{"u":"{}","n":1}}\n'),
        ):
            self.write(name, head + "".join(map(row.format, pair)))
            for key in {"t.txt": [()], "t.csv": [(), ("-ku",)], "t.jsonl": [("-ku,n",)]}[name]:
                self.assertEqual(
                    self.run_ok("dedup", name, "--url", *key).decode(), head + row.format(pair[0])
                )
        self.assertIn("--key", self.run_failing("dedup", "t.jsonl", "--url", status=2))
        self.assertIn("needs --url", self.run_failing("count", "--drop-param=a", status=2))
        self.assertIn("name", self.run_failing("count", "--url", "--drop-param=a=1", status=2))
        folded = self.digests(
            ["http://a/É?%42=1&a=&UTM=1", " http://a/é?A=&b=1"], "-i", "--trim", "--drop-param=Utm"
        )
        self.assertEqual(folded, [md5("http://a/%C3%A9?a=&b=1")] * 2)

    def test_sets_and_filters_store_the_setting(self):
        options = ("--url", "--drop-param=utm_*", "--drop-param=id")
        self.write("in", "".join(f"http://a.example/{n}\n" for n in range(20)))
        self.run_ok("seen", "add", "s", "in", *options)
        self.run_ok("filter", "build", "in", "--capacity=20", "-of", *options)
        self.assertEqual(self.read("f"), (GOLDEN / "bloom-v4.filter").read_bytes())
        shutil.copy(self.dir / "f", self.dir / "g")
        self.run_ok("filter", "merge", "f", "g", "-og")
        other = b"HTTP://a.example/7?id=1&utm_a\n"
        for job in ("seen", "query", "s"), ("filter", "query", "g"):
            self.assertEqual(self.run_ok(*job, stdin=other), other)
        self.assertEqual(
            self.run_ok("dedup", "--seen=s", options[2], *options[:2], stdin=other), b""
        )
        for fewer in (), options[:2]:
            self.assertIn('--url --drop-param "id"', self.run_failing("dedup", "--seen=s", *fewer))

    def test_a_session_id_in_the_path_is_dropped(self):
        urls = ["http://a/cart;jsessionid=1A;v=2/x?b=1", "http://a/cart;v=2/x;jsessionid=2B?b=1"]
        self.assert_forms(urls, ["http://a/cart;v=2/x?b=1"] * 2, "--drop-param=jsessionid")

    def test_saved_sets_and_filters_answer_by_their_own_rules(self):
        route = b"http://a.example/7#/route\n"
        for version, url_version in (3, 1), (4, 2):
            shutil.copytree(GOLDEN / f"seen-url-v{version}", self.dir / f"s{version}")
            shutil.copy(GOLDEN / f"bloom-v{version}.filter", self.dir / f"f{version}")
            for kind, name in ("seen", f"s{version}"), ("filter", f"f{version}"):
                self.assertEqual(self.run_json(kind, "info", name)["url_version"], url_version)
                found = self.run_ok(kind, "query", name, stdin=b"HTTP://a.example/7\n" + route)
                self.assertEqual(found, b"HTTP://a.example/7\n" + route * (url_version == 1))
        self.assertIn("version 1", self.run_failing("filter", "merge", "f3", "f4", "-omerged"))

        urls = list(generated(3000, 3))
        firsts = {}
        for url in urls:
            firsts.setdefault(normal(url, version=1), url)
        firsts.pop("http://a.example/7", None)
        done = self.launch("dedup", "--url", "--seen=s3", stdin="\n".join([*urls, ""]).encode())
        self.assertEqual(done.stdout.decode().split("\n")[:-1], list(firsts.values()))
        self.assertIn(b"rules of version 1", done.stderr)
        self.assertEqual(self.run_json("seen", "check", "s3")["url_version"], 1)

    def differences_from_w3lib(self, urls):
        """Pairs that one merges and the other does not, as (ours merges, a, b)."""
        theirs = []
        for url in urls:
            try:
                theirs.append(canonicalize_url(url))
            except ValueError:
                theirs.append(url)
        ours = self.digests(urls)
        for merges, own, other in (True, ours, theirs), (False, theirs, ours):
            first = {}
            for i, key in enumerate(own):
                if other[first.setdefault(key, i)] != other[i]:
                    yield merges, urls[first[key]], urls[i]

    @needs_data
    def test_w3lib_agrees_on_the_gov_hosts(self):
        hosts = (DATA / "dotgov/eot-2016-snapshot.txt").read_text().split()[::40]
        spellings = "http://{}", "http://{}/#top", "https://{}/?b=1&a=2", "HTTPS://{}?a=2&b=1"
        urls = [
            form.format(case(host))
            for host in hosts
            for form in spellings
            for case in (str, str.upper)
        ]
        self.assertEqual(list(self.differences_from_w3lib(urls)), [])
        self.assertEqual(len(set(self.digests(urls))), 2 * len({host.lower() for host in hosts}))

    def test_each_difference_from_w3lib_is_of_a_documented_kind(self):
        self.assertEqual(
            KINDS.keys(),
            set(
                re.findall(
                    r"^\| (\w[\w ]*) \|", sections_of("docs/urls.md")["Beside w3lib"], re.MULTILINE
                )[1:]
            ),
        )
        urls = [*generated(20_000, 2), *PAIRS]
        kinds = set()
        for merges, *pair in self.differences_from_w3lib(urls):
            signs = [
                name
                for name, (ours, sign) in KINDS.items()
                if ours in (merges, None) and re.search(sign, "\n".join(pair))
            ]
            self.assertTrue(signs, (merges, pair))
            kinds.update(signs)
        self.assertEqual(kinds, KINDS.keys())

"""dedup --near and --ngram, against exact sets of shingles."""

import collections
import csv
import io
import json
import random

import pyarrow as pa
from harness import SANITIZED
from near_case import ENGLISH, WAYS, NearCase, as_lines, fill_template, make_text_families
from word_oracle import jaccard, runs_of, shingles_of, words_of


class Meaning(NearCase):
    def test_against_exact_similarity(self):
        texts, family_of = make_text_families(150 if SANITIZED else 900, 1)
        shingles = [shingles_of(text) for text in texts]
        for threshold, surely, never in (0.5, 0.7, 0.3), (0.8, 0.92, 0.62), (0.95, 1, 0.85):
            survivors = self.groups(texts, "--near", threshold)
            kept, decisive = collections.defaultdict(list), collections.Counter()
            for i, survivor in enumerate(survivors):
                nearest = max(
                    (jaccard(shingles[i], shingles[k]) for k in kept[family_of[i]]), default=0
                )
                if survivor == i:
                    self.assertLess(nearest, surely)
                    kept[family_of[i]].append(i)
                else:
                    self.assertIn(survivor, kept[family_of[i]])
                    self.assertGreater(jaccard(shingles[i], shingles[survivor]), never)
                decisive[survivor == i] += 0 < nearest < 1
            self.assertGreater(min(decisive.values()), 3)

    def test_nothing_chains_and_a_removed_text_hides_no_kept_one(self):
        pick, texts = random.Random(3), []
        for _ in range(100):
            words = pick.choices(ENGLISH, k=400)
            # Each step is at 0.83 from the last, and the fourth is an edit of the third.
            steps = [words[start : start + 240] for start in (0, 22, 44, 66, 88, 110)]
            texts += [" ".join(step) for step in (*steps, *(step[3:] for step in steps), *steps)]
        survivors = self.groups(texts, "--near=0.8")
        for first in range(0, len(texts), 18):
            own = [survivor - first for survivor in survivors[first : first + 18]]
            self.assertTrue(all(step - 2 <= own[step] <= step for step in range(6)), own)
            self.assertTrue(all(own[6 + step] < 6 for step in range(6) if own[step] == step), own)
            self.assertEqual(own[12:], own[:6])

    def test_close_copies_are_found_among_texts_of_one_template(self):
        forms = fill_template(10000, 1)
        groups = self.groups(forms + [form + " thanks" for form in forms], "--near", 0.8)
        kept = [i for i in range(len(forms)) if groups[i] == i]
        missed = [i for i in kept if groups[len(forms) + i] == len(forms) + i]
        self.assertGreater(len(kept), 3000)
        self.assertLess(len(missed), len(kept) / 100)

    def test_every_way_gives_the_same_bytes_and_a_seed_other_ones(self):
        texts, _ = make_text_families(60 if SANITIZED else 300, 2)
        expected = self.groups(texts, "--near=0.8")
        for way, threads in zip(WAYS, (1, 5, 2, 3), strict=True):
            self.assertEqual(
                self.groups(texts, "--near=0.8", "--threads", threads, **way), expected
            )
        self.assertEqual(self.groups(texts, "--near=0.8", "--memory=64M"), expected)
        self.assertNotEqual(self.groups(texts, "--near=0.8", "--seed=1"), expected)
        self.assertNotEqual(self.groups(texts, "--near=0.8", "--shingle=2"), expected)


class Formats(NearCase):
    def setUp(self):
        super().setUp()
        texts, _ = make_text_families(60, 4)
        self.texts = [None if i % 17 == 5 else text for i, text in enumerate(texts)]
        self.write(
            "in.jsonl",
            "".join(json.dumps({"n": n, "text": text}) + "\n" for n, text in enumerate(self.texts)),
        )
        table = io.StringIO()
        csv.writer(table).writerows([("n", "text"), *enumerate(self.texts)])
        self.write("in.csv", table.getvalue())
        self.save(
            "in.parquet", pa.table({"n": range(len(texts)), "text": self.texts}), row_group_size=90
        )

    def each(self, command, *args, **options):
        """The rows written from each format, as a number and any added value."""
        found = []
        for name in "in.jsonl", "in.csv", "in.parquet":
            output = "out" + name[2:]
            self.run_ok(command, name, *args, "-ktext", "-o", output, **options)
            if name == "in.parquet":
                rows = self.load(output).to_pylist()
            elif name == "in.csv":
                rows = list(csv.DictReader(io.StringIO(self.read(output).decode())))
            else:
                rows = [json.loads(line) for line in self.read(output).splitlines()]
            found.append([tuple(int(row[f]) for f in reversed(row) if f != "text") for row in rows])
        self.assertEqual(found[1:], found[:1] * 2)
        return found[0]

    def test_each_option_of_dedup(self):
        keyed = [n for n, text in enumerate(self.texts) if text]
        survivor = list(range(len(self.texts)))
        for n, index in zip(keyed, self.groups(filter(None, self.texts), "--near=.8"), strict=True):
            survivor[n] = keyed[index]
        counts = collections.Counter(survivor)
        self.assertLess(len(counts), len(survivor) - 20)
        for args, expected in (
            ((), [(n,) for n in counts]),
            (("--mark",), [(n, n != s) for n, s in enumerate(survivor)]),
            (("--counts",), list(counts.items())),
            (("--groups",), [(n, s + 1) for n, s in enumerate(survivor)]),
            (
                ("--groups", "--min-count=3"),
                [(n, s + 1) for n, s in enumerate(survivor) if counts[s] > 2],
            ),
        ):
            self.assertEqual(self.each("dedup", "--near=.8", *args), expected, args)
        self.run_ok("dedup", "in.jsonl", "-ktext", "--near=.8", "--dropped=rest.jsonl")
        dropped = [json.loads(line)["n"] for line in self.read("rest.jsonl").splitlines()]
        self.assertEqual(dropped, [n for n, s in enumerate(survivor) if n != s])

    def test_each_field_is_a_text_of_its_own(self):
        rows = b"a,b\nOne two,three\none,two three\n!,\n,!\none  two,Three.\n"
        for threshold in 0.8, 1:
            kept = self.run_ok("dedup", "--format=csv", "--near", threshold, "-ka,b", stdin=rows)
            self.assertEqual(kept, rows.replace(b"one  two,Three.\n", b""))

    def test_shared_runs(self):
        pick, questions = random.Random(5), ["too short"]
        for text in pick.sample([text for text in self.texts if text], 30):
            words = words_of(text)
            size = pick.choice((12, 13, 14))
            start = pick.choice((0, max(len(words) - size, 0), len(words) // 2))
            questions.append("Q: " + ", ".join(words[start : start + size]).upper() + "?")
        self.write("tests.jsonl", "".join(json.dumps({"question": q}) + "\n" for q in questions))
        for length, way in zip((13, 13, 1, 14), WAYS, strict=True):
            sizes = {min(len(words_of(question)), length): set() for question in questions}
            for question in questions:
                size = min(len(words_of(question)), length)
                sizes[size] |= runs_of(question, size) if size >= min(length, 5) else set()
            shared = [
                bool(text) and any(runs_of(text, size) & known for size, known in sizes.items())
                for text in self.texts
            ]
            self.assertTrue(3 < sum(shared) < len(shared))
            args = ("tests.jsonl", "--other-key=question", "--ngram", length)
            for command, wanted in ("intersect", True), ("subtract", False):
                expected = [(n,) for n, is_shared in enumerate(shared) if is_shared == wanted]
                self.assertEqual(self.each(command, *args, **way), expected)
        warned = self.launch(
            "subtract", "in.csv", "tests.jsonl", "-ktext", "--other-key=question", "--ngram=4"
        )
        self.assertIn(b"1 of B's keys has fewer than 4 words", warned.stderr)

    def test_runs_of_an_input_that_outgrows_the_table(self):
        texts = [text for text in self.texts if text]
        self.write("b.txt", as_lines(texts[::3]))
        known = set().union(*(runs_of(text, 13) for text in texts[::3]))
        expected = as_lines(
            text for text in texts if runs_of(text, 13) & known or text in texts[::3]
        )
        for way in WAYS:
            done = self.launch(
                "intersect", "-", "b.txt", "--ngram=13", stdin=as_lines(texts), **way
            )
            self.assertEqual(done.stdout, expected)

    def test_refusals(self):
        near = ("dedup", "in.csv", "--near=0.8")
        for args, cause in (
            *((("dedup", "in.csv", f"--near={s}"), "0.5 to 1") for s in ("80", "0.4", "nan", "in")),
            (("dedup", "in.csv", "--shingle=3"), "needs --near"),
            (("dedup", "in.jsonl", "--near=0.8"), "--key"),
            *(((*near, f"--shingle={n}"), "1 to 64") for n in (0, 65)),
            *(
                ((*near, option), option.split("=")[0])
                for option in ("--keep=none", "--approx", "--url", "--type=u32")
            ),
            (("dedup", "in.csv", "--near=1", "--seen=s"), "--near 0.99"),
            (("subtract", "in.csv", "in.csv", "--near=.8", "--ngram=5"), "not both"),
            (("subtract", "in.csv", "in.csv", "--near=.8", "--unique"), "--unique"),
            (("subtract", "in.csv", "in.csv", "--seed=1"), "needs --near"),
            (("subtract", "in.csv", "in.csv", "--ngram=0"), "1 to 64"),
            (("subtract", "in.csv", "in.csv", "--ngram=5", "--unique"), "--unique"),
        ):
            self.assertIn(cause, self.run_failing(*args, status=2), args)
        self.assertNotIn("s", self.names())

"""Texts for --near, and the ways to run a job on them."""

import random

from parquet_case import ParquetCase

ENGLISH = [f"w{n:x}" * (1 + n % 7 // 3 + 9 * (n % 97 == 0)) for n in range(3000)]
CHINESE = [chr(0x4E00 + 5 * n) for n in range(3000)]
WAYS = [
    {"env": {"KEYSIEVE_ISA": "portable"}},
    {"block": 4096, "table": 1 << 15},
    {"backend": "simulated"},
    {"backend": "simulated", "block": 4096, "table": 1 << 15},
]


def edit_words(words, changes, pick):
    words = list(words)
    for index in pick.sample(range(len(words)), changes):
        words[index] = pick.choice(CHINESE if words[0] in CHINESE else ENGLISH)
    return words


def make_text_families(count, seed):
    """Texts, each of which may be an edit of any earlier one of its family, and their families."""
    pick, texts = random.Random(seed), []
    for family in range(count):
        words, space = (CHINESE, "") if family % 3 == 0 else (ENGLISH, " ")
        versions = [pick.choices(words, k=pick.choice((3, 40, 150, 150, 900)))]
        for _ in range(pick.randrange(6)):
            model = pick.choice(versions)
            versions.append(edit_words(model, pick.randrange(len(model) // 18 + 2), pick))
        texts += [(space.join(version), family) for version in versions]
    pick.shuffle(texts)
    return [text for text, _ in texts], [family for _, family in texts]


def fill_template(count, seed):
    """Texts of one template, whose short bands fill their buckets."""
    pick = random.Random(seed)
    fixed = [" ".join(ENGLISH[5 * slot : 5 * slot + 5]) for slot in range(20)]
    return [" ".join(f"{words} {pick.choice('xy')}" for words in fixed) for _ in range(count)]


def as_lines(texts):
    return "".join(text + "\n" for text in texts).encode(errors="surrogateescape")


class NearCase(ParquetCase):
    def groups(self, texts, *args, **options):
        """Each text's survivor, from 0."""
        output = self.run_ok("dedup", "--groups", *args, stdin=as_lines(texts), **options)
        return [int(line.partition(b"\t")[0]) - 1 for line in output.split(b"\n")[:-1]]

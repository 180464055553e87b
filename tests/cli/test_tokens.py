"""The tokens of --near: which texts are equal, and which are not."""

import json
import random
import re
import unicodedata

from harness import SANITIZED
from near_case import ENGLISH, WAYS, NearCase, as_lines
from word_oracle import tokens_of, words_of

DIFFERENT = [
    ("a < b", "a > b", "a <= b", "a = b", "a != b", "a - b", "a + b", "a b", "a ≠ b", "a -> b"),
    ("Learn C", "Learn C++", "Learn C#"),
    ("Expand (x + 3)(x + 5).", "Expand (x - 3)(x - 5).", "Expand (x, 3)(x, 5)."),
    ("What is 12 * 4?", "What is 12 / 4?", "What is 12.4?", "What is 12,4?", "What is 12 4?"),
    (
        "balance -500",
        "balance 500",
        "balance $500",
        "balance €500",
        "balance -€500",
        "balance 500%",
    ),
    ("Great service 👍", "Great service 👎", "Great service", "Great service 👍🏽"),
    ("10³", "103", "10₃", "10 3", "10⁻³"),
    ("1½", "11/2"),
    ("take .5 mg", "take 5 mg", "take -.5 mg"),
    ("if (!done)", "if (done)", "if [done]"),
    ("return -value", "return value", "return *value"),
    ("f'(x)", "f(x)"),
    ('{"answer":"-5"}', '{"answer":"5"}', '{"answer":".5"}', '{"answer":"!5"}'),
    ("5! / 3", "5 / 3"),
    ("Close [ ( (", "Close ( ( [", "Close { ( ("),
    ("Decode .- -.", "Decode -. .-", "Decode"),
]
EQUAL = [
    (
        'He said, "It\'s late - go home now."',
        "he said: “it’s late—go home now!”",
        "HE  SAID «It's late -- go home now…»",
        "He said „it's late – go home now“",
        "he said it s late go home now",
    ),
    (
        "pages 10-20 of a well-known book",
        "Pages 10–20 of a well‑known book.",
        "pages 10 - 20 of a well known book",
    ),
    ("x−3 = −5", "x - 3=-5"),
    ("x²", "x^2"),
    ("Bundesregierung", "Bundes\xadregierung", "Bun\u200bdes\u2060re\ufeffgie\u200drung"),
    ("café", "cafe\xad\u0301"),
    ("⚠ stop", "⚠\ufe0fStop"),
    ("他说：「你好。」", "他说: “你好”!"),
]


class Tokens(NearCase):
    def assert_grouped_by_tokens(self, texts):
        firsts = {}
        keys = [tuple(tokens_of(text)) or text for text in texts]
        expected = [firsts.setdefault(key, i) for i, key in enumerate(keys)]
        # The first compares whole sequences on the host, and the second finds tokens in the kernels.
        for options in ["--near=1"], ["--near=.99", "--shingle=64"]:
            found = self.groups(texts, *options)
            mismatches = [
                (texts[i], texts[actual], texts[oracle])
                for i, (actual, oracle) in enumerate(zip(found, expected, strict=True))
                if actual != oracle
            ]
            self.assertEqual(mismatches[:5], [], options)

    def test_symbols_and_numbers_tell_texts_apart(self):
        texts = [text for group in DIFFERENT for text in group]
        for threshold in 0.8, 1:
            for way in {}, *WAYS:
                survivors = self.groups(texts, "--near", threshold, **way)
                self.assertEqual([texts[index] for index in survivors], texts)

    def test_prose_matches_in_any_style(self):
        texts = [text for group in EQUAL for text in group]
        expected = [group[0] for group in EQUAL for _ in group]
        for threshold in 0.8, 1:
            self.assertEqual([texts[i] for i in self.groups(texts, "--near", threshold)], expected)

    def test_similarity_1_removes_only_equal_sequences(self):
        words = random.Random(1).choices(ENGLISH, k=5000)
        texts = [
            words,
            [*words[:2500], "not", *words[2500:]],
            words[:50] * 2,
            words[:50] * 3,
            words,
        ]
        self.assertEqual(self.groups(map(" ".join, texts), "--near=1"), [0, 1, 2, 3, 0])

    def test_every_character_within_a_word(self):
        points = [*range(14, 0x4F00), *range(0x9F00, 0xAD00), *range(0xF900, 0x20100), 0xE0041]
        letters = [
            chr(p) for p in points[:: 7 if SANITIZED else 1] if unicodedata.category(chr(p)) != "Cn"
        ]
        texts = [f"aa{letter}bb" for letter in letters]
        self.assert_grouped_by_tokens(texts + [" ".join(words_of(text)) for text in texts])

    def test_marks_and_syllables_in_any_form(self):
        parts = "aAeİıßΣς -=<\u0338\u0301\u0323\u0308é한\u1112\u1161\u11abか\u3099ｶﾞ中，ก\u0e49\u0e33\u09c7\u09beﬁ½ﷺ😀\xad"
        pick = random.Random(1)
        texts = [
            "x" * pick.choice((0, 0, 1021)) + "".join(pick.choices(parts, k=pick.randrange(1, 7)))
            for _ in range(3000)
        ]
        forms = [unicodedata.normalize(form, text) for text in texts for form in ("NFD", "NFKC")]
        self.assert_grouped_by_tokens(texts + forms + [" ".join(words_of(text)) for text in texts])

    def test_punctuation_in_random_contexts(self):
        pick = random.Random(2)
        parts = ["1", "x", "word", " ", " ", *"-–—.,:!'(=)>€"]
        texts = [
            " " * pick.randrange(64)
            + "z"
            + "".join(pick.choices(parts, k=pick.randrange(1, 6)))
            + "1"
            for _ in range(2000 if SANITIZED else 20_000)
        ]
        self.assert_grouped_by_tokens(
            [text for text in texts if not re.search(r" [-–—.]{2,} ", text)]
        )

    def test_texts_without_tokens_and_bytes_that_are_no_utf8(self):
        texts = ["", "!", "?", "!", "", "😀", "😡", "! ", "a \udcb0", "a \udcb1", "A, \udcb0", "a"]
        for threshold in 0.5, 1:
            survivors = self.groups(texts, "--near", threshold)
            self.assertEqual(survivors, [0, 1, 2, 1, 0, 5, 6, 7, 8, 9, 8, 11])

    def test_the_strings_within_a_json_value_are_unescaped(self):
        self.write("chats.jsonl", json.dumps({"turns": [{"text": "one\nдва\tthree"}]}) + "\n")
        self.write("quotes.txt", "One два three\n")
        found = self.run_ok("intersect", "chats.jsonl", "quotes.txt", "-k", "turns", "--ngram", 3)
        self.assertEqual(found, self.read("chats.jsonl"))

    def test_a_long_text_has_the_same_shingles_however_it_is_cut(self):
        pick = random.Random(2)
        words = pick.choices([*ENGLISH, *"()+=" * 200], k=20_000)
        words[5000] = "x" * 70_000
        texts = [" ".join(words), ".. ".join(words), "," * 90_000 + " ".join(words) + "," * 90_000]
        for way in WAYS:
            self.assertEqual(self.groups(texts, "--near=.999", **way), [0, 0, 0])
        self.assertEqual(self.groups(["a" + "\u0301" * 200_000, "a"], "--near=.999"), [0, 1])


class ShortKeysOfB(NearCase):
    def test_a_short_key_matches_where_it_occurs_whole(self):
        pick = random.Random(3)
        known = [pick.choices(ENGLISH, k=length) for length in range(1, 20) for _ in range(5)]
        texts = []
        for words in known:
            before, after = (
                pick.choices(ENGLISH, k=pick.choice((3, 3000))),
                pick.choices(ENGLISH, k=4),
            )
            texts += [words, before + words + after, before + words[:-1] + after, words[1:] + after]

        def is_match(text, words, length):
            if len(words) < min(length, 5):
                return text == words
            size = min(len(words), length)
            runs = (" ".join(words[i : i + size]) for i in range(len(words) - size + 1))
            return any(f" {run} " in f" {' '.join(text)} " for run in runs)

        self.write("b.txt", as_lines(" ".join(words).upper() + "?" for words in known))
        self.write("a.txt", as_lines(map(" ".join, texts)))
        for length, way in zip((13, 13, 3, 64), WAYS, strict=True):
            expected = [text for text in texts if any(is_match(text, one, length) for one in known)]
            found = self.run_ok("intersect", "a.txt", "b.txt", "--ngram", length, **way)
            self.assertTrue(found == as_lines(map(" ".join, expected)), length)

    def test_symbols_count_in_an_equal_key_and_not_in_a_run(self):
        self.write("b.txt", "What is 12 * 4?\nWho painted the old town hall?\n")
        kept = ["What is 12 / 4?", "Well, what is 12 * 4?", "= " * 20]
        removed = [
            "what is 12*4",
            "Quiz: who **painted** the old town\xad hall",
            "Who pain\xadted the old town hall",
        ]
        found = self.run_ok("subtract", "-", "b.txt", "--ngram=13", stdin=as_lines(kept + removed))
        self.assertEqual(found, as_lines(kept))

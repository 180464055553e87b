"""--near on texts over few tokens, on several fields, and on chats."""

import csv
import io
import json
import random

import pyarrow as pa
from near_case import ENGLISH, WAYS, NearCase


class FewTokens(NearCase):
    def test_unrelated_tables_stay_and_their_edits_go(self):
        pick = random.Random(1)
        instruction = " ".join(pick.choices(ENGLISH, k=300))
        answers = ["strongly agree", "agree", "neither agree nor disagree", "disagree"]
        shapes = {
            "grid": ("", ",", "01", 400),
            "long grid": ("", " ", "01", 30_000),
            "sparse grid": ("", " ", "0000000001", 2000),
            "DNA": ("", " ", "ACGT", 3000),
            "survey": ("", " ", "12345", 5000),
            "survey in words": ("", "; ", answers, 1500),
            "grid after an instruction": (instruction, " ", "01", 300),
        }
        for name, (prefix, separator, alphabet, count) in shapes.items():
            tables = [pick.choices(alphabet, k=count) for _ in range(8)]
            edits = [[*table[:-1], "edited"] for table in tables]
            texts = [f"{prefix} {separator.join(table)}" for table in tables + edits]
            for way in WAYS[1:3]:
                self.assertEqual(self.groups(texts, "--near=.8", **way), [*range(8)] * 2, name)

    def test_a_text_that_repeats_a_passage_keeps_its_shingles(self):
        passage = random.Random(2).choices(ENGLISH, k=400)
        texts = [" ".join(passage), " ".join(passage * 6)]
        self.assertEqual(self.groups(texts, "--near=.8"), [0, 0])


class Parts(NearCase):
    def setUp(self):
        super().setUp()
        self.pick = random.Random(3)
        self.prompt = self.make_text(600)

    def make_text(self, word_count):
        return " ".join(self.pick.choices(ENGLISH, k=word_count))

    def make_chat(self, *texts):
        roles = ["system", *["user", "assistant"] * len(texts)]
        return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]

    def assert_survivors(self, rows, expected, *args):
        """In JSON Lines, in Parquet, and in CSV whose cells hold serialized JSON."""
        self.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        self.save("in.parquet", pa.Table.from_pylist(rows))
        table = io.StringIO()
        cells = [[v if isinstance(v, str) else json.dumps(v) for v in row.values()] for row in rows]
        csv.writer(table).writerows([list(rows[0]), *cells])
        self.write("in.csv", table.getvalue())
        job = ("dedup", "--near=.8", "--groups", *args)
        for way in {}, WAYS[3]:
            found = {"parquet": self.job(*job, "in.parquet", **way)["group"].to_pylist()}
            if args:
                lines = self.run_ok(*job, "in.jsonl", **way).splitlines()
                found["jsonl"] = [json.loads(line)["group"] for line in lines]
            if "*" not in "".join(args):
                text = self.run_ok(*job, "in.csv", **way).decode()
                _, *records = csv.reader(io.StringIO(text, newline=""))
                found["csv"] = [int(record[0]) for record in records]
            for name, groups in found.items():
                self.assertEqual([group - 1 for group in groups], expected, (name, args))

    def test_each_message_weighs_the_same(self):
        turns = [(self.make_text(12), self.make_text(80)) for _ in range(100)]
        chats = [self.make_chat(self.prompt, *turn) for turn in turns]
        chats += [self.make_chat(self.prompt, q.upper(), a + " thanks") for q, a in turns]
        rows = [{"messages": chat} for chat in chats]
        for args in ["-kmessages"], ["-kmessages.*.content"], []:
            self.assert_survivors(rows, [*range(100)] * 2, *args)
        rows = [{"record": {"source": "web", "messages": chat}} for chat in chats]
        self.assert_survivors(rows, [*range(100)] * 2, "-krecord")

    def test_a_shared_prompt_outweighs_nothing_in_other_layouts(self):
        questions = [self.make_text(12) for _ in range(30)]
        questions += [question.upper() for question in questions]
        for make_value in (
            lambda text: json.dumps(self.make_chat(self.prompt, text)) + "\n",
            lambda text: " " + json.dumps(self.make_chat(self.prompt, text)),
            lambda text: {"chat": json.dumps(self.make_chat(self.prompt, text))},
            lambda text: [[self.prompt, text]],
            lambda text: [{"system": self.prompt, "input": text, "output": "yes"}],
            lambda text: self.make_chat([{"type": "text", "text": t} for t in (self.prompt, text)]),
        ):
            self.assert_survivors(
                [{"m": make_value(q)} for q in questions], [*range(30)] * 2, "-km"
            )

    def test_a_long_chat_matches_with_one_message_more(self):
        texts = [self.make_text(40) for _ in range(40)]
        rows = [{"turns": turns} for turns in (texts, [*texts, "bye now"], ["hi there", *texts])]
        self.assert_survivors(rows, [0, 0, 0], "-kturns")

    def test_short_answers_count_by_their_position(self):
        questions = [self.make_text(8) for _ in range(20)]
        chats = [
            self.make_chat(*(t for q in questions for t in (q, answers.pop())))
            for answers in (["yes", "no"] * 10, ["no", "yes"] * 10)
        ]
        self.assert_survivors([{"messages": chat} for chat in chats], [0, 1], "-kmessages")

    def test_each_field_weighs_the_same(self):
        tools = [{"name": f"tool{n}", "description": self.make_text(60)} for n in range(30)]
        questions = [self.make_text(30) for _ in range(100)]
        rows = [
            {"tools": tools, "query": q} for q in questions + [q + " please" for q in questions]
        ]
        for args in ["-ktools,query"], []:
            self.assert_survivors(rows, [*range(100)] * 2, *args)

    def test_swapped_fields_differ(self):
        one, other = self.make_text(50), self.make_text(50)
        rows = [{"chosen": one, "rejected": other}, {"chosen": other, "rejected": one}]
        self.assert_survivors(rows, [0, 1], "-kchosen,rejected")

    def test_constant_columns_do_not_outweigh_a_whole_rows_text(self):
        constants = {f"c{n}": "same" for n in range(30)}
        rows = [{**constants, "text": self.make_text(200)} for _ in range(50)]
        self.assert_survivors(rows, [*range(50)])

    def test_a_list_of_single_words_is_one_text(self):
        words = self.make_text(300).replace("w0" * 10, "w").split()
        words = [word[:20] for word in words]
        rows = [{"tokens": tokens} for tokens in (words, ["first", *words], sorted(words))]
        self.assert_survivors(rows, [0, 0, 2], "-ktokens")

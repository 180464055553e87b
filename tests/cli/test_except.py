"""--except: the key is every column or top-level member but some."""

import hashlib
import json
import random

from harness import SANITIZED, Case
from helpers import BACKENDS


class Tables(Case):
    def test_columns_are_matched_by_name_in_each_file(self):
        self.write("in/1.csv", 'id,a,When,b\n1,x,9,y\n2,"x",8,y\n3,y,7,x\n')
        self.write("in/2.csv", "b; when ;a;id\ny;1;x;4\nx;1;x;5\n")
        for backend in BACKENDS:
            job = ("dedup", "in", "--except", "when,id", "--output-dir", backend)
            self.run_ok(*job, backend=backend)
            self.assertEqual(self.read(f"{backend}/1.csv"), b"id,a,When,b\n1,x,9,y\n3,y,7,x\n")
            self.assertEqual(self.read(f"{backend}/2.csv"), b"b; when ;a;id\nx;1;x;5\n")

    def test_the_key_is_that_of_a_table_without_them(self):
        self.write("with.csv", "a,t,b\nx,1,y\n,2,\nz,3,y\n")
        self.write("without.csv", "b,a\ny,x\n,\n")
        job = ("subtract", "with.csv", "without.csv", "--except", "t")
        self.assertEqual(self.run_ok(*job), b"a,t,b\nz,3,y\n")
        self.run_ok("seen", "add", "set", "without.csv")
        output = self.run_ok("dedup", "with.csv", "--except", "t", "--seen", "set")
        self.assertEqual(output, b"a,t,b\nz,3,y\n")

    def test_by_position_and_against_lines(self):
        self.write("t.csv", "1,x\n2,y\n3,x\n")
        self.write("b.txt", "y\n")
        options = ("--no-header", "--except", 1)
        self.assertEqual(self.run_ok("dedup", "t.csv", *options), b"1,x\n2,y\n")
        self.assertEqual(self.run_ok("intersect", "t.csv", "b.txt", *options), b"2,y\n")

    def test_top_writes_the_other_columns(self):
        self.write("t.csv", "a,count,b\nx,1,y\nz,2,y\nx,3,y\n")
        self.assertEqual(
            self.run_ok("top", "t.csv", "--except", "count"), b"count,a,b\n2,x,y\n1,z,y\n"
        )

    def test_refusals(self):
        self.write("t.csv", "a,b\n1,2\n")
        self.assertIn('no column "c"', self.run_failing("dedup", "t.csv", "--except", "c"))
        self.assertIn("leaves no column", self.run_failing("dedup", "t.csv", "--except", "a,b"))
        self.assertIn("twice", self.run_failing("dedup", "t.csv", "--except", "a,1"))

    def test_inputs_that_could_match_only_by_mistake(self):
        self.write("price.csv", "id,price,t\n1,5,x\n")
        self.write("amount.csv", "id,amount,t\n1,5,y\n")
        self.write("price.jsonl", '{"id":1,"price":5,"t":"x"}\n')
        for job in (("intersect",), ("dedup", "--output-dir", "out")):
            message = self.run_failing(*job, "price.csv", "amount.csv", "--except", "t")
            self.assertRegex(
                message, 'columns "(price|amount)" and lacks the columns "(price|amount)"'
            )
        for pair in (("price.csv", "price.jsonl"), ("price.jsonl", "price.csv")):
            self.assertIn(
                "only JSON", self.run_failing("subtract", *pair, "--except", "t", status=2)
            )
        job = ("intersect", "price.csv", "price.jsonl", "--except", "t", "--other-key")
        self.assertIn("leaves 2 columns", self.run_failing(*job, "id"))
        self.assertEqual(self.run_ok(*job, "id,price"), b"id,price,t\n1,5,x\n")


def random_value(rng, depth):
    kind = rng.randrange(5 if depth else 3)
    if kind == 3:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 4:
        return random_object(rng, depth - 1)
    return rng.choice([1, "1", 1.5, None, False, "", "é", '"', "\\", '\\"', "a b", '","a":"', "\n"])


def random_object(rng, depth):
    names = rng.sample(["a", "a ", "é", '"', "", "t"], rng.randrange(4))
    return {name: random_value(rng, depth) for name in names}


def shuffled(rng, value):
    if isinstance(value, list):
        return [shuffled(rng, item) for item in value]
    if not isinstance(value, dict):
        return value
    return {name: shuffled(rng, value[name]) for name in rng.sample(list(value), len(value))}


class Json(Case):
    def test_order_spacing_and_escapes_do_not_matter(self):
        rng = random.Random(1)
        values = [random_object(rng, 2) for _ in range(300)] + [[1, {"t": 2}], "t", 5]
        lines, kept, seen = [], [], set()
        for _ in range(300 if SANITIZED else 3000):
            value = rng.choice(values)
            if isinstance(value, dict) and rng.random() < 0.8:
                value = {**value, "t": random_value(rng, 2)}
            spacing = rng.choice([(",", ":"), (" ,\t", " : ")])
            text = json.dumps(
                shuffled(rng, value), separators=spacing, ensure_ascii=rng.random() < 0.5
            )
            lines.append(rng.choice(["", " "]) + text + rng.choice(["\n", " \r\n"]))
            if isinstance(value, dict):
                value = {name: value[name] for name in value if name != "t"}
            if (key := json.dumps(value, sort_keys=True)) not in seen:
                seen.add(key)
                kept.append(lines[-1])
        self.write("t.jsonl", "".join(lines))
        for backend in BACKENDS:
            output = self.run_ok("dedup", "t.jsonl", "--except", "t", backend=backend, block=999)
            self.assertTrue(output.decode() == "".join(kept))

    def test_the_form_that_is_hashed(self):
        self.write(
            "t.jsonl", r'{"b":0, "t":1, "b":[1.50, {"t":"\u0022\n\/", "a":{ }}], "\u0061":" x"}'
        )
        for flags, x in (((), " x"), (("--trim",), "x")):
            form = f'{{"a":"{x}","b":[1.50,{{"a":{{}},"t":"\\"\n/"}}]}}'
            digest = self.run_ok("fingerprint", "t.jsonl", "--except", "t", "--only", *flags)
            self.assertEqual(digest.decode().strip(), hashlib.md5(form.encode()).hexdigest())

    def test_top_writes_the_other_members(self):
        self.write("t.jsonl", '{"b": [1], "t":1, "a":2}\n{"a":2,"b":[1]}\n{"t":2}\n')
        output = self.run_ok("top", "t.jsonl", "--except", "t")
        self.assertEqual(output, b'{"count":2,"b": [1],"a":2}\n{"count":1}\n')

    def test_a_name_that_no_record_has_fails_before_any_output(self):
        self.write("t.jsonl", '{"a":{"t":1}}\n')
        done = self.launch("dedup", "t.jsonl", "--except", "a.t")
        self.assertEqual((done.returncode, done.stdout), (1, b""))
        self.assertIn(b'no record has "a.t"; check --except', done.stderr)

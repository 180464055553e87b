"""Text that would be corrupted or cut short without an error."""

import struct
import zlib

from helpers import ProcessCase


def make_bgzf_block(data):
    packer = zlib.compressobj(wbits=-15)
    body = packer.compress(data) + packer.flush()
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
    return header + body + struct.pack("<II", zlib.crc32(data), len(data))


class TextEdges(ProcessCase):
    def test_wide_text_without_a_mark_is_refused(self):
        for text in (
            "one\ntwo\none\n",
            "один\r\nдва\r\nодин\r\n",
            "上海一日游\n北京\n上海一日游\n",
            "single",
        ):
            for encoding in "utf-16le", "utf-16be", "utf-32le", "utf-32be":
                content = text.encode(encoding)
                self.write("in.txt", content)
                for args in ["in.txt"], ["-"], ["--format=csv"], ["--format=jsonl"]:
                    message = self.run_failing("dedup", *args, stdin=content)
                    self.assertIn(f"--encoding {encoding}", message, text)
                kept = self.run_ok("dedup", "in.txt", "--encoding", encoding).decode()
                self.assertEqual(kept.split(), [*dict.fromkeys(text.split())])

    def test_other_text_with_nul_bytes_is_read(self):
        for content in b"abc\0\ndef\0\n", b"a\0b\nc\0d\n", b"\0\1\2\3\n\0\0\0\n":
            self.assertEqual(self.run_ok("dedup", stdin=content), content)

    def test_bgzf_needs_its_end_of_file_block(self):
        blocks = make_bgzf_block(b"a\n") + make_bgzf_block(b"b\n")
        self.assertIn("cut short", self.run_failing("dedup", self.write("cut.gz", blocks)))
        whole = self.write("whole.gz", (blocks + make_bgzf_block(b"")) * 2)
        self.assertEqual(self.run_ok("dedup", whole), b"a\nb\n")

    def test_a_last_record_gets_its_files_line_end(self):
        rows = [f"{n},x" for n in range(3000)]
        for name, lines in (
            ("in.txt", rows),
            ("in.csv", ['"a\nb",c', *rows]),
            ("in.jsonl", [f'"{row}"' for row in rows]),
        ):
            for end in "\r\n", "\n":
                content = end.join(lines).encode()
                self.write(name, content)
                for args in (
                    [name],
                    [name, "--keep=last"],
                    ["--keep=last", "--format", name[3:].replace("txt", "lines")],
                ):
                    kept = self.run_ok("dedup", *args, stdin=content, block=4096)
                    self.assertTrue(kept == content + end.encode(), (args, kept[-20:]))
        self.assertEqual(self.run_ok("dedup", stdin=b"a\r\nb\r"), b"a\r\nb\r\n")

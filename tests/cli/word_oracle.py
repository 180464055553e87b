"""Tokens and shingles as docs/near-duplicates.md defines them, by Python's own Unicode tables."""

import functools
import re
import unicodedata

UNSPACED = ("CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "HENTAIGANA", "THAI ", "LAO ", "KHMER ")
# Default_Ignorable_Code_Point, from DerivedCoreProperties.txt.
IGNORABLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)
SYMBOL = r"[#$%&()*+/<=>@\[\\\]^_{|}~]"
WORD_CHARACTER = r"[a-z0-9\x80-\U0010ffff]"
OPENING_QUOTE = rf"(?<!{WORD_CHARACTER})(?<![.!?])[\"']"
MORSE_CODE = r"(?<![^\0- ])(?=[.-]*(?:\.-|-\.))[.-]{2,8}(?![^\0- ])"


@functools.cache
def mark_script(character):
    """Keeps superscripts, subscripts and fractions from joining a number under NFKC."""
    if character in "¹²³" or "⁰" <= character <= "ⁿ":
        return f"^{character} "
    if "₀" <= character <= "ₜ":
        return f"_{character} "
    return f" {character} " if unicodedata.category(character) == "No" else character


@functools.cache
def simplify(character, has_symbols):
    """Leaves ASCII, word characters, and symbols between spaces."""
    category, point = unicodedata.category(character), ord(character)
    if point < 0x80:
        return character
    if category == "Pd" or character == "−":
        return "--" if character in "—―⸺⸻" else "-"
    if character in "‘’‚‛‹›ʼ⁄":
        return "/" if character == "⁄" else "'"
    if category in ("Pi", "Pf") or character in "„⹂「」『』《》〝〞〟":
        return '"'
    if category[0] not in "LMN":
        is_symbol = category[0] == "S" or category in ("Ps", "Pe", "Pc", "Co", "Cn")
        return (
            f" {character} " if has_symbols and (is_symbol or character in "§¶·†‡‰‱′‵٪٫٬") else " "
        )
    name = unicodedata.name(character, "")
    is_alone = 0x1000 <= point < 0x10A0 or 0x3000 <= point < 0x3100
    is_alone |= name.startswith(UNSPACED) and not 0x1D000 <= point < 0x1E000
    return f" {character} " if is_alone else character


def normalize(text, has_symbols):
    text = "".join(map(mark_script, IGNORABLE.sub("", text)))
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())
    pieces, has_base = [], False
    for character in folded:
        kind = unicodedata.category(character)[0]
        has_base = (kind in "LN" and character != "ʼ") or (kind == "M" and has_base)
        if has_base or kind != "M":
            pieces.append(simplify(character, has_symbols))
    return "".join(pieces)


def is_operator(character):
    return character > "\x7f" and unicodedata.category(character) in ("Sm", "Sc")


def is_dash_token(before, dashes, after):
    """In `before`, a capital stands for a mark that is a token."""
    left, right = re.sub(r"[\0- ]+$", "", before), re.sub(r"^[\0- ]+", "", after)
    left_operand = rf"([0-9A-Z]|{SYMBOL}|(?<!{WORD_CHARACTER})[a-z])\Z"
    right_operand = rf"[0-9]|\.[0-9]|{SYMBOL}|[a-z](?!{WORD_CHARACTER})"
    is_binary = (re.search(left_operand, left) or is_operator(left[-1:])) and (
        re.match(right_operand, right) or is_operator(right[:1])
    )
    precedes_value = re.match(f"{right_operand}|{WORD_CHARACTER}", after) or (
        after[:1] == " " and is_operator(after[1:2])
    )
    is_sign = (
        dashes == "-"
        and precedes_value
        and not re.search(rf"({WORD_CHARACTER}|[.!?])[\"']?\Z", before)
    )
    return is_binary or is_sign or before[-1:] in ("<", ">", "=") or after[:1] in ("<", ">", "=")


def is_mark_token(before, mark, after):
    is_prefix = re.search(rf"(^|[\0- A-Z]|(?![)\]}}]){SYMBOL}|{OPENING_QUOTE})\Z", before)
    follows_digit, precedes_digit = re.search(r"[0-9]\Z", before), re.match("[0-9]", after)
    if follows_digit and precedes_digit:
        return True
    if mark == ".":
        return precedes_digit and (is_prefix or before.endswith("-"))
    if mark == "'":
        return re.search(r"[a-z]\Z", before) and after.startswith("(")
    return mark == "!" and (
        after.startswith("=")
        or (is_prefix and re.match(rf"{WORD_CHARACTER}|\(", after))
        or (follows_digit and re.match(r"[\0- ]*[=+*/^]", after))
    )


def tokens_of(text):
    """For --near."""
    text, marks, context = normalize(text, True), "-!.,:;'\"?", 40
    characters = list(text)
    for found in re.finditer(rf"({MORSE_CODE})|-+|[!.,:;'\"?]", text):
        if found[1]:
            characters[found.start() : found.end()] = found[1].translate(str.maketrans("-.", "AC"))
            continue
        before = "".join(characters[max(found.start() - context, 0) : found.start()])
        decide = is_dash_token if found[0][0] == "-" else is_mark_token
        if decide(before, found[0], text[found.end() : found.end() + context]):
            characters[found.start()] = chr(ord("A") + marks.index(found[0][0]))
    return re.findall(f"{WORD_CHARACTER}+|{SYMBOL}|[A-Z]", "".join(characters))


def words_of(text):
    """For --ngram."""
    return re.findall(f"{WORD_CHARACTER}+", normalize(text, False))


def list_runs(tokens, length):
    return {tuple(tokens[i : i + length]) for i in range(len(tokens) - length + 1)}


def runs_of(text, length):
    return list_runs(words_of(text), length)


def shingles_of(text, length=5):
    tokens = tokens_of(text)
    return list_runs(tokens, length) or {tuple(tokens) or text}


def jaccard(one, other):
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)

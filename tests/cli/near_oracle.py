"""Signatures, band keys and the rule of --near, as docs/formats.md and near-duplicates.md give them.

It covers keys of one text, made of words, that are not repetitive.
"""

import collections
import functools
import math

import numpy as np
from word_oracle import words_of

MASK = 2**64 - 1
GOLDEN_RATIO = 0x9E3779B97F4A7C15
BUCKET_SIZE = 4


def mix(x):
    x &= MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


@functools.cache
def hash_token(token, k0, k1):
    data, value = token.encode(), k0
    for start in range(0, len(data), 16):
        low, high = (int.from_bytes(data[at : at + 8], "little") for at in (start, start + 8))
        product = (low ^ value) * (high ^ k1)
        value = product >> 64 ^ product & MASK
    return value


@functools.cache
def compute_min_hashes(text, seed=0, length=5):
    k0, k1 = mix(seed + GOLDEN_RATIO), mix(seed + 2 * GOLDEN_RATIO)
    tokens = np.array([hash_token(token, k0, k1) for token in words_of(text)], np.uint64)
    length = min(length, len(tokens))
    shingles = np.zeros(len(tokens) - length + 1, np.uint64)
    for offset in range(length):
        shingles = shingles << 1 ^ (shingles >> 63) * 0x1B ^ tokens[offset : offset + len(shingles)]
    low, high = shingles.astype(np.uint32), (shingles >> 32).astype(np.uint32)
    parts = np.repeat([low, high, low + high, low - 2 * high], 32, axis=0)
    multipliers = [[mix(k0 + (i + 1) * GOLDEN_RATIO) >> 32 | 1] for i in range(128)]
    return (np.array(multipliers, np.uint32) * parts).min(axis=1)


def absorb(value, data):
    for start in range(0, len(data), 8):
        value = mix(value + int.from_bytes(data[start : start + 8], "little"))
    return value


class Bands:
    def __init__(self, threshold):
        self.min_agreements = math.ceil(128 * threshold)
        share = self.min_agreements / 128
        self.width = 4
        while (
            self.width < 128
            and 1 - (1 - share ** (self.width + 1)) ** (128 // (self.width + 1)) >= 0.98
        ):
            self.width += 1
        self.count = 0 if self.width == 128 else 128 // self.width

    def compute_signature(self, text, **options):
        scrambled = compute_min_hashes(text, **options) * np.uint32(0x9E3779B1)
        shifts = (24, 16) if self.width == 4 else (24,)
        return b"".join((scrambled >> shift).astype(np.uint8).tobytes() for shift in shifts)

    def compute_keys(self, signature):
        bands = []
        for band in range(self.count):
            value = (band + 1) * GOLDEN_RATIO
            for start in range(band * self.width, len(signature), 128):
                value = absorb(value, signature[start : start + self.width])
            bands.append(value)
        rest = signature[self.count * self.width : 128]
        keys = [absorb(sum(bands), rest) if rest else mix(sum(bands)), *bands]
        if self.count >= 8:
            keys += [
                mix(sum(bands[self.count * q // 4 : self.count * (q + 1) // 4])) for q in range(4)
            ]
        return [key >> 16 for key in keys]


class Buckets:
    """The kept records so far."""

    def __init__(self, threshold):
        self.bands = Bands(threshold)
        self.buckets = collections.defaultdict(list)
        self.kept = []

    def find_match(self, text):
        """The label of the earliest kept record that matches, and the similarity; or None."""
        signature = self.bands.compute_signature(text)
        values = np.frombuffer(signature[:128], np.uint8)
        candidates = {i for key in self.bands.compute_keys(signature) for i in self.buckets[key]}
        for label, other in (self.kept[i] for i in sorted(candidates)):
            agreements = int(np.count_nonzero(values == other))
            if agreements >= self.bands.min_agreements:
                return label, agreements / 128
        return None

    def add(self, label, text):
        signature = self.bands.compute_signature(text)
        for key in self.bands.compute_keys(signature):
            if len(self.buckets[key]) < BUCKET_SIZE:
                self.buckets[key].append(len(self.kept))
        self.kept.append((label, np.frombuffer(signature[:128], np.uint8)))


def find_duplicates(texts, threshold, order=None):
    """Maps the index of each removed text to that of its survivor, and their similarity."""
    buckets, matches = Buckets(threshold), {}
    for index in order or range(len(texts)):
        if match := buckets.find_match(texts[index]):
            matches[index] = match
        else:
            buckets.add(index, texts[index])
    return dict(sorted(matches.items()))

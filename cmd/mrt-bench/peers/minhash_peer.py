"""Drops near-duplicates from JSON Lines as jobs/neardup does, with numpy.

Usage: python minhash_peer.py each|batch INPUT_DIR OUTPUT_DIR

"each" makes one array of each document's shingles and hashes, as MinHash is usually written. "batch" also finds the words
with numpy, in the bytes of many documents at once, and knows only ASCII. Both hold all the signatures in memory.
"""
import json
import pathlib
import re
import string
import sys
import unicodedata

import numpy as np

THRESHOLD, SHINGLE, HASHES, BANDS, ROWS = 0.8, 3, 256, 13, 7
BATCH_BYTES = 400_000  # whose shingles stay in the processor's cache

random = np.random.default_rng(1)
MULTIPLIERS = random.integers(0, 2**32, HASHES, np.uint32) | 1
MIXERS = random.integers(0, 2**64, max(SHINGLE, ROWS), np.uint64) | 1
FOLD = bytes(ord(c.lower()) if c in string.ascii_letters + string.digits else 0 for c in map(chr, range(256)))
MASKS = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
WORD = re.compile(r"\w+")


def sign_each(texts):
    """Returns a row of HASHES values for each text, which must have at least SHINGLE words."""
    least = np.empty((len(texts), HASHES), np.uint32)
    for text, row in zip(texts, least):
        words = WORD.findall(unicodedata.normalize("NFKC", text).lower())
        hashes = np.fromiter(map(hash, words), np.int64, len(words)).view(np.uint64)
        np.multiply.outer(shingles_of(hashes), MULTIPLIERS).min(axis=0, out=row)
    return least


def shingles_of(words):
    count = len(words) - SHINGLE + 1
    return (sum(words[i : i + count] * MIXERS[i] for i in range(SHINGLE)) >> 32).astype(np.uint32)


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


def hash_words(folded):
    """Returns where each word starts, and its hash, for which it reads eight letters at a time."""
    edges = np.flatnonzero(np.diff(np.frombuffer(folded, np.uint8) != 0)) + 1
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    eights = np.ndarray(len(folded) - 7, np.uint64, folded, strides=(1,))
    hashes = mix(eights[starts] & MASKS[np.minimum(lengths, 8)])
    longer, done = np.flatnonzero(lengths > 8), 8
    while len(longer):
        hashes[longer] = mix(hashes[longer] + (eights[starts[longer] + done] & MASKS[np.minimum(lengths[longer] - done, 8)]))
        done += 8
        longer = longer[lengths[longer] > done]
    return starts, hashes


def sign_batch(texts):
    texts = [text.encode() for text in texts]
    starts, words = hash_words((b" " + b" ".join(texts) + b" " * 8).translate(FOLD))
    ends = np.searchsorted(starts, np.cumsum([len(text) + 1 for text in texts]))
    whole = np.ones(len(words), bool)
    for i in range(1, SHINGLE):
        whole[ends - i] = False
    shingles = shingles_of(words)[whole[: 1 - SHINGLE]]
    firsts = np.r_[0, ends[:-1]] - np.arange(len(texts)) * (SHINGLE - 1)
    least, permuted = np.empty((HASHES, len(texts)), np.uint32), np.empty_like(shingles)
    for multiplier, row in zip(MULTIPLIERS, least):
        np.minimum.reduceat(np.multiply(shingles, multiplier, out=permuted), firsts, out=row)
    return least.T


def batches(files):
    for path in files:
        with open(path, "rb") as file:
            while lines := file.readlines(BATCH_BYTES):
                yield lines


def similar_pairs(signatures):
    """Pairs each document with the first of each of its buckets, and checks the pairs against the threshold."""
    n, found = len(signatures), []
    for band in range(BANDS):
        keys = signatures[:, band * ROWS : (band + 1) * ROWS] @ MIXERS[:ROWS]
        order = np.argsort(keys)
        keys = keys[order]
        opens = np.r_[True, keys[1:] != keys[:-1]]
        firsts = order[np.flatnonzero(opens)][np.cumsum(opens) - 1]
        found.append(firsts[~opens] * n + order[~opens])
    a, b = np.divmod(np.unique(np.concatenate(found)), n)
    similar = np.count_nonzero(signatures[a] == signatures[b], axis=1) >= THRESHOLD * HASHES
    return a[similar], b[similar]


def components(n, a, b):
    """Returns the least document of each one's cluster."""
    least = np.arange(n)
    while (least[a] != least[b]).any():
        np.minimum.at(least, np.maximum(least[a], least[b]), np.minimum(least[a], least[b]))
        while (least[least] != least).any():
            least = least[least]
    return least


def main(sign, source, target):
    files, ids, signatures = sorted(source.iterdir()), [], []
    for lines in batches(files):
        documents = json.loads(b"[" + b",".join(lines) + b"]")
        ids += [d["id"] for d in documents]
        signatures.append(sign([d["text"] for d in documents]))
    originals = components(len(ids), *similar_pairs(np.ascontiguousarray(np.concatenate(signatures)))).tolist()

    (target / "rejects").mkdir()
    with open(target / "part-0", "wb", buffering=1 << 20) as kept, open(target / "rejects/part-0", "w") as rejects:
        for i, line in enumerate(line for lines in batches(files) for line in lines):
            if originals[i] == i:
                kept.write(line)
            else:
                rejects.write(f'{{"id":{ids[i]},"duplicate_of":{ids[originals[i]]}}}\n')


main({"each": sign_each, "batch": sign_batch}[sys.argv[1]], *map(pathlib.Path, sys.argv[2:]))

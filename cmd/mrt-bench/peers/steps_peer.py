"""The peers of the steps suite. Usage: calls INPUT OUTPUT URL, or score INPUT OUTPUT SCRIPT_DIR."""
import gzip
import http.client
import itertools
import json
import multiprocessing
import os
import sys
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

job, source, target, argument = sys.argv[1:]


def lines():
    for name in sorted(os.listdir(source)):
        with (gzip.open if name.endswith(".gz") else open)(os.path.join(source, name), "rb") as file:
            yield from file


own = threading.local()


def call(line):
    if not hasattr(own, "connection"):
        own.connection = http.client.HTTPConnection(urllib.parse.urlsplit(argument).netloc)
    line = line.rstrip(b"\n")
    own.connection.request("GET", "/" + urllib.parse.quote(line))
    return line + b"\t" + own.connection.getresponse().read() + b"\n"


def score_batch(batch):
    """Parses and writes in the workers too, which leaves the parent the least to do."""
    documents = [json.loads(line) for line in batch]
    for document, result in zip(documents, score([document["text"] for document in documents])):
        document["score"] = result
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


with open(os.path.join(target, "part-0"), "wb") as output:
    if job == "calls":
        with ThreadPoolExecutor(32) as pool:
            output.writelines(pool.map(call, lines()))
    else:
        sys.dont_write_bytecode = True
        sys.path.insert(0, argument)
        from score import score

        remaining = lines()
        with multiprocessing.get_context("fork").Pool(os.cpu_count()) as pool:
            output.writelines(pool.imap(score_batch, iter(lambda: list(itertools.islice(remaining, 256)), [])))

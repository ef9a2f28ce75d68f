"""Scores texts for mrt. Load a model up here: each process does that once for the whole job."""
import json
import traceback


def score(texts):
    """Returns one result for each text of a batch: here, the share of its words that differ."""
    return [len(set(words)) / max(len(words), 1) for words in (text.lower().split() for text in texts)]


if __name__ == "__main__":
    # mrt sends each batch as a line on descriptor 3, and takes the reply from 4, so print is free for the log.
    with open(3, "rb") as batches, open(4, "w", encoding="utf-8") as replies:
        for batch in batches:
            try:
                reply = json.dumps(score(json.loads(batch)), default=lambda array: array.tolist())  # as of NumPy or PyTorch
            except Exception as error:
                temporary = isinstance(error, (ConnectionError, TimeoutError))  # is tried again, and never skipped
                reply = json.dumps({"error": repr(error), "traceback": traceback.format_exc(), "temporary": temporary})
            print(reply, file=replies, flush=True)

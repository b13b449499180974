"""How long reading a reply takes, beside another checkout's reader, in CPU seconds.

python benchmarks/reading_replies.py OTHER_CHECKOUT/vpt/answers.py

Linear time shows as a tenfold time for a tenfold reply. The other reader is spared replies of 1 MB.
"""

import gzip
import json
import runpy
import sys
import time
from collections.abc import Callable
from csv import DictReader
from pathlib import Path

from vpt.answers import parse_answer

ROOT = Path(__file__).parents[1]
SIDES = ("LEFT", "RIGHT")
RUN_ONS = {  # each half is repeated to fill half of the reply
    "a run-on clause, then a long one": ("it is on the left ", "to be exact "),
    "sentences of reasoning": ("The cube is on the left of the image, so it is on their right. ", "Wait. "),
    "one word": ("left ", "left "),
    "unclosed markup": ("<b>**[(", '"reason": "\\boxed{'),
}
Reader = Callable[..., str | None]


def seconds(read: Reader, replies: list[tuple]) -> float:
    start = time.process_time()
    for reply in replies:
        read(*reply)
    return time.process_time() - start


def compare(name: str, other: Reader | None, replies: list[tuple]) -> None:
    ours = seconds(parse_answer, replies)
    line = f"{name:60}{ours:8.3f}"
    if other:
        theirs = seconds(other, [reply[:2] for reply in replies])
        line += f"{theirs:8.3f}{ours / theirs:8.2f}"
    print(line, flush=True)


def recorded() -> list[tuple]:
    replies = []
    for path in sorted((ROOT / "data/recorded").glob("*.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows = [row for row in DictReader(file) if row["ending"] != "truncated"]
        replies += [(row["reply"], tuple(row["options"].split("|")), row["prompt"]) for row in rows]
    return replies


def main(other: Reader) -> None:
    print(f"{'':60}{'ours':>8}{'other':>8}{'ratio':>8}")
    compare("43,000 recorded replies", other, (recorded() * 43)[:43_000])
    rows = map(json.loads, (ROOT / "tests/awkward_replies.jsonl").read_text(encoding="utf-8").splitlines())
    awkward = [(row["reply"], tuple(row["options"].split("|"))) for row in rows]
    compare(f"{len(awkward):,} awkward replies, each new", other, awkward)
    for name, (first, second) in RUN_ONS.items():
        for size in (10_000, 100_000, 1_000_000):
            reply = first * (size // 2 // len(first)) + ", " + second * (size // 2 // len(second))
            compare(f"{name}, {size // 1000:,} kB", other if size < 1_000_000 else None, [(reply, SIDES)])


if __name__ == "__main__":
    main(runpy.run_path(sys.argv[1])["parse_answer"])

"""A trial's id names its wording, key and pixels for good, since stored replies are matched to it by id.

If a hash changes, make the change a new version of the task. To add the hashes of a new version, set or
variant: python tests/tasks/test_released_trials.py
"""

import hashlib
import io
import json
from collections import defaultdict
from pathlib import Path

import pytest
from PIL import Image

from vpt import tasks

HASHES = Path(__file__).with_name("released_trials.json")
PINNED = defaultdict(dict, json.loads(HASHES.read_text()))
VERSIONS = [(name, version) for name in tasks.TASKS for version in tasks.get(name).versions]


def digest(keys, drawn):
    """Of every trial's row, and the pixels of the first `drawn` pictures."""
    trials = [tasks.make_trial(key) for key in keys]
    sha = hashlib.sha256(json.dumps([trial.row() for trial in trials]).encode())
    for trial in list({trial.file_name: trial for trial in trials if trial.file_name}.values())[:drawn]:
        picture = Image.open(io.BytesIO(tasks.picture(trial))).convert("RGB")
        sha.update(repr(picture.size).encode() + picture.tobytes())
    return sha.hexdigest()[:16]


def hashes(name, version):
    task, found = tasks.get(name, version), {}
    choices = [
        f"{key}={value}"
        for key, variant in task.all_variants.items()
        for value in ([301] if isinstance(variant.values, range) else variant.values)
    ]
    together = ",".join({choice.partition("=")[0]: choice for choice in choices}.values())
    for set_name in task.sets:
        chosen = {"task": name, "sets": set_name, "version": version}
        found[set_name] = digest(tasks.select(preset="quick", **chosen), drawn=16)
        found[f"{set_name} seed 7"] = digest(tasks.select(preset="smoke", seed=7, **chosen), drawn=1)
        pinned = [key.partition(" ")[2] for key in PINNED[f"{name} v{version}"] if "," in key]
        for variant in dict.fromkeys([*choices, *pinned, together]):  # a new variant changes `together`
            if set_name != "mental_rotation" or "arrow=off" not in variant:
                keys = tasks.select(preset="smoke", variant=variant, **chosen)
                found[f"{set_name} {variant}"] = digest(keys, drawn=2)
    return found


@pytest.mark.parametrize(("name", "version"), VERSIONS)
def test_wording_keys_and_pixels_are_as_released(name, version):
    assert hashes(name, version) == PINNED[f"{name} v{version}"]


if __name__ == "__main__":
    new = {
        f"{name} v{version}": hashes(name, version) | PINNED[f"{name} v{version}"]
        for name, version in VERSIONS
    }
    HASHES.write_text(json.dumps(new, indent=1) + "\n")

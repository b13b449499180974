"""A run: who answered, how they were asked, and what the results call them."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from vpt.results.reply import Reply
from vpt.tasks.trial import Trial

_FOLDERS = re.compile(r"(?:^|(?<=[:/]))(?:[A-Za-z]:|~|\.\.?)?[\\/](?:.*[\\/])?(?=[^\\/]+[\\/]?$)")


@dataclass(frozen=True)
class Run:
    """One model on one task, with every setting that could change an answer."""

    model: str
    source: str  # measured, simulated or human
    options: dict[str, Any] = field(default_factory=dict)  # how it was asked: api, protocol, temperature...
    prompts: dict[str, str] = field(default_factory=dict)  # those that are not ours
    reworded_outside: bool = False  # imported replies whose trials carry their own wording
    stimuli: str = ""  # the name of a stimulus folder
    variant: str = ""
    label: str = ""
    code: str = ""  # a hash of a function's source
    # The rest is filled in when the run is first stored.
    task: str = ""
    task_version: int | None = None
    model_version: str = ""
    name: str = ""
    id: str = ""  # in batch requests. It never changes, and a run's tasks may share it.

    @classmethod
    def from_settings(cls, model: str, source: str, settings: Mapping[str, Any], **stored: Any) -> Self:
        """The run whose `settings` these are."""
        options = dict(settings)
        prompts = options.pop("prompts", {})
        texts: dict[str, Any] = {
            name: str(options.pop(name, "")) for name in ("stimuli", "variant", "label", "code")
        }
        is_outside = not isinstance(prompts, dict)
        return cls(model, source, options, {} if is_outside else prompts, is_outside, **texts, **stored)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All the settings as one object, which is the results table's column of that name."""
        further = {"stimuli": self.stimuli, "variant": self.variant, "label": self.label, "code": self.code}
        prompts = {"prompts": "outside" if self.reworded_outside else self.prompts}
        return self.options | {name: value for name, value in (prompts | further).items() if value}

    @cached_property
    def settings_json(self) -> str:
        return json.dumps(self.settings, sort_keys=True)

    @cached_property
    def request(self) -> str:
        """What two runs share if they ask the same model the same thing, whatever they are called."""
        bare = replace(self, label="", code="")
        return json.dumps([self.model, self.source, bare.settings_json, self.task, self.task_version])

    @property
    def is_function(self) -> bool:
        return self.options.get("api") == "python"

    @property
    def address(self) -> str | None:
        return self.options.get("base_url")

    def plain(self) -> "Run":
        """This run without its variant, and without the prompts that only a variant sends."""
        prompts = {name: text for name, text in self.prompts.items() if not name.startswith("steps.")}
        return replace(self, variant="", prompts=prompts)

    def asks_as(self, other: "Run") -> bool:
        """Whether only their names differ. Code that has no hash is taken to be the same."""
        return self.request == other.request and (self.code == other.code or not (self.code and other.code))

    def first_id(self) -> str:
        """The id that a run gets when it is first stored with these settings and this label."""
        return short_hash(json.dumps([self.model, self.source, replace(self, code="").settings_json]))[:12]


class Result(NamedTuple):
    run: Run
    trial: Trial
    reply: Reply
    screen: bool = False  # picked for being hard, as the `screen` preset of 0.1.0 did
    copied: bool = False  # the reply is another run's, to the same request


def without_path(name: str) -> str:
    """A model's name or version without the folders that lead to it: local:/home/me/m is local:m."""
    return _FOLDERS.sub("", name, count=1)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]

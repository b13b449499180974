"""A task's error model: an answer comes about in stages, each of which can go wrong in some ways.

The diagnosis fits how often each way is taken, and adds guessing and favourite answers: docs/diagnosis.md.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vpt.tasks.trial import Trial

if TYPE_CHECKING:
    import numpy as np

TENTHS = tuple(n / 10 for n in range(1, 11))


@dataclass(frozen=True)
class ErrorType:
    """One way in which a stage goes wrong. Several can be shapes of one finding."""

    finding: str  # its name in a verdict
    does: str  # what ends "It ..."
    rates: tuple[float, ...] = TENTHS  # the shares of trials at which to try it
    weight: float = 1  # its prior among the stage's error types. A finding's shapes add up to about 1.
    reach: float = 1  # the share of headings at which it acts
    is_graded: bool = False  # it is a matter of degree, and `reach` says how far it goes
    steady: bool = False  # a trait of the responder's sight: it is the same on every test question
    needs: tuple[str, ...] = ()  # the only sets that can show it, since elsewhere other faults look the same
    beside: str = ""  # a finding of this stage that may take the other trials
    shown_by: Mapping[str, str] = field(default_factory=dict)  # the explorer's filters for its trials


@dataclass(frozen=True)
class Stage:
    error_types: tuple[ErrorType, ...]
    # If the stage is a step of perspective taking: what ends "It ..." when it goes right.
    # Its first error type is then the plain failure to take that step.
    skill: str = ""
    overrides: bool = False  # its errors replace what the earlier stages decided


@dataclass(frozen=True)
class FollowUp:
    """A set that is not asked by default, and would settle what the others cannot."""

    set: str
    wanted: Callable[[Mapping[str, float]], bool]  # given each finding's size
    tells: str  # what ends "These trials can't tell ..."
    # For a set that only interprets the tests' failures, and has no findings of its own.
    passed: str = ""
    failed: str = ""


@dataclass(frozen=True)
class ErrorModel:
    stages: tuple[Stage, ...]
    # For trials of one set and question: each option's chance, by trial, then by the way that each stage goes
    # (rightly first, then its error types), then by option. Zeros for a trial that it cannot account for.
    # A stage that has no part in the question has just one way.
    chances: "Callable[[Sequence[Trial]], np.ndarray]"
    names: Mapping[tuple[str, str], str] = field(default_factory=dict)  # plain words, by set and question
    follow_ups: tuple[FollowUp, ...] = ()

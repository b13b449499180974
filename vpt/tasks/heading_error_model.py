"""The error model for a figure that turns: see its heading, choose a view, and read the symbol."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from vpt.errors import VptError
from vpt.tasks.error_model import ErrorType, Stage
from vpt.tasks.headings import Arcs, apart
from vpt.tasks.trial import Trial

ERRORS = np.arange(0, 360, 10)  # by which a heading can be misjudged
SNAPPED, UPWARD, LOST = range(len(ERRORS), len(ERRORS) + 3)  # further things to take the heading for
FOUR_READINGS = ("four_way", "follow_up")  # our set, and the authors' as it is imported
BLUR = 25  # degrees. What is nearly sideways, or nearly straight up the picture, is hard to call.
ROUGH = 22.5  # a heading misjudged by more than this is nearer to another of the eight compass points


def _bell(spread: float) -> np.ndarray:
    weights = np.exp(-0.5 * (apart(ERRORS) / spread) ** 2)
    return weights / weights.sum()


# Seeing. From the true headings, each function gives the chance of each thing that they are taken for.


def _seen_as(place: int, heading: np.ndarray) -> np.ndarray:
    return np.tile(np.eye(LOST + 1)[place], (len(heading), 1))


def _roughly(spread: float, heading: np.ndarray) -> np.ndarray:
    return np.tile(np.pad(_bell(spread), (0, 3)), (len(heading), 1))


def _blind(middle: float, reach: float, place: int, heading: np.ndarray) -> np.ndarray:
    inside = apart(heading, middle) < reach
    return np.where(inside[:, None], _seen_as(place, heading), _seen_as(0, heading))


def _seeing() -> list[tuple[ErrorType, Callable[[np.ndarray], np.ndarray]]]:
    backwards = len(ERRORS) // 2
    ways: list[tuple[ErrorType, Callable[[np.ndarray], np.ndarray]]] = [
        (
            ErrorType(
                "back_to_front",
                "takes the figure's back for its front",
                (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1),
                steady=True,
            ),
            partial(_seen_as, backwards),
        ),
        (
            ErrorType("snaps_heading", "sees the figure's heading as one of four directions", (0.4, 0.7, 1)),
            partial(_seen_as, SNAPPED),
        ),
    ]
    for spread in (12, 17, 22, 28, 35, 44, 55, 70):
        rough = ErrorType(
            "noisy_heading",
            f"misjudges the figure's heading by over {ROUGH:g}°",
            rates=(1,),
            weight=1 / 8,
            reach=math.erfc(ROUGH / spread / math.sqrt(2)),
            is_graded=True,
        )
        ways.append((rough, partial(_roughly, spread)))
    for side, other, middle in (("right", "left", 90), ("left", "right", 270)):
        for reach, place in ((90, LOST), (90, UPWARD), (50, LOST), (50, UPWARD), (50, backwards)):
            blind = ErrorType(
                "blind_spot",
                f"fails when the figure faces {side} but not when it faces {other}",
                rates=(0.55, 1),
                weight=1 / 10,
                reach=reach / 180,
                shown_by={"angle": f"{middle - reach}-{middle + reach}"},
            )
            ways.append((blind, partial(_blind, middle, reach, place)))
    return ways


class Views:
    """The answers from each point of view, by trial, by the heading that is seen, and by option."""

    def __init__(self, arcs: np.ndarray, heading: np.ndarray) -> None:
        self._arcs = arcs[:, None]
        true = heading[:, None]
        self.seen = np.hstack([true + ERRORS, (true + 45) // 90 * 90, 0 * true])
        # The true turn. By the seen one, two error types together could pass for a simpler third.
        self.turn = apart(true)[..., None]
        self.figure = self.as_if(self.seen)
        around = self.as_if(0 * true + ERRORS)
        self.own, self.faced = around[:, :1], around[:, len(ERRORS) // 2, None]
        self.own_blurred = (_bell(BLUR) @ around)[:, None]
        self.faced_blurred = (np.roll(_bell(BLUR), len(ERRORS) // 2) @ around)[:, None]
        offered = self._arcs[..., 1] > 0
        self.guess = offered / offered.sum(axis=-1, keepdims=True)

    def as_if(self, heading: np.ndarray, for_side: np.ndarray | None = None) -> np.ndarray:
        middle, reach, side = np.moveaxis(self._arcs, -1, 0)
        right = apart(heading[..., None], middle) < reach + 1e-6
        if not np.isnan(side).all():
            right &= ~(apart((heading if for_side is None else for_side)[..., None], side) > 90 + 1e-6)
        return right / np.maximum(right.sum(axis=-1, keepdims=True), 1)


def _blend(share: np.ndarray, then: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return otherwise + share * (then - otherwise)


def _mirroring(blurred: bool, views: Views) -> np.ndarray:
    down = (1 + np.sign(apart(views.seen)[..., None] - 90)) / 2  # exactly side-on, it is torn
    if blurred:
        return _blend(down, views.faced_blurred, views.own_blurred)
    return _blend(down, views.faced, views.own)


def _flipping(reach: float, views: Views) -> np.ndarray:
    """The edge is soft, since the true one may lie between those that are tried."""
    return _blend(np.clip(0.5 + (views.turn - 180 + reach) / 12, 0, 1), views.faced, views.own)


def _falling(halfway: float | None, to_guess: bool, views: Views) -> np.ndarray:
    share = views.turn / 180 if halfway is None else 1 / (1 + np.exp((halfway - views.turn) / 16))
    return _blend(share, views.guess if to_guess else views.own, views.figure)


def _choosing() -> list[tuple[ErrorType, Callable[[Views], np.ndarray]]]:
    own = partial(ErrorType, "egocentric", "answers from its own view")
    mirror = partial(ErrorType, "mirror", "treats the figure as facing straight up or down the picture")
    ways: list[tuple[ErrorType, Callable[[Views], np.ndarray]]] = [
        (own(weight=1.4), lambda views: views.own),
        (own((0.7, 1), 0.4), lambda views: views.own_blurred),
        # With two symbols, it may keep its own view for just one step: the reading, or the side.
        (own((1,), 0.05), lambda views: views.as_if(0 * views.seen, views.seen)),
        (own((1,), 0.05), lambda views: views.as_if(views.seen, 0 * views.seen)),
        (mirror((0.15, 0.3, 0.45, 0.6, 0.8, 1), 0.8, beside="egocentric"), partial(_mirroring, False)),
        (mirror((1,), 0.2), partial(_mirroring, True)),
        (
            ErrorType(
                "guess",
                "guesses when the figure is side-on",
                rates=(0.33, 0.65, 1),
                weight=0.6,
                reach=0.5,
                shown_by={"angle": "45-135,225-315"},
            ),
            lambda views: _blend(apart(views.turn, 90) < 45, views.guess, views.figure),
        ),
        (
            ErrorType(
                "wrong_way", "turns the scene the wrong way round", (0.4, 0.7, 1), 0.3, needs=FOUR_READINGS
            ),
            lambda views: views.as_if(-views.seen),
        ),
    ]
    for reach in (15, 25, 35, 45, 57):
        flips = ErrorType(
            "flips_when_faced",
            "keeps its own view, but turns it over when the figure faces it",
            rates=(0.6, 1),
            weight=1 / 5,
            beside="egocentric" if reach in (25, 45) else "",
        )
        ways.append((flips, partial(_flipping, reach)))
    for halfway, to_guess in [(one, kind) for one in (None, 70, 100, 130) for kind in (False, True)]:
        falls = ErrorType(
            "falls_with_angle",
            "loses the figure's view as the figure turns further",
            rates=(0.4, 0.6, 0.8, 1) if halfway is None and not to_guess else (0.6, 1),
            weight=1 / 4 if halfway is None else 1 / 12,
            reach=0.5 if halfway is None else 1 - halfway / 180,
            shown_by={"angle": "45-315"},
        )
        ways.append((falls, partial(_falling, halfway, to_guess)))
    return ways


SEEING, CHOOSING = _seeing(), _choosing()
# Degrees from upright or upside down beyond which a symbol is misread, and whether it is then taken for its
# usual reading or guessed.
TILTS = ((25, False), (50, False), (35, True))
READING = (
    ErrorType(
        "inverts_symbol", "reads the symbol upside down whichever way the figure faces", (0.3, 0.55, 0.8, 1)
    ),
    *(
        ErrorType(
            "misreads_tilted",
            "cannot read a symbol that is tilted in the picture",
            (1,),
            1 / 3,
            1 - tilt / 90,
        )
        for tilt, _ in TILTS
    ),
)
STAGES = (
    Stage(tuple(error_type for error_type, _ in SEEING)),
    Stage(tuple(error_type for error_type, _ in CHOOSING), skill="takes the figure's view"),
    Stage(READING, overrides=True),
)


def chances(
    trials: Sequence[Trial], arcs_of: Callable[[Trial], Mapping[str, Arcs]], *, with_view: bool = True
) -> np.ndarray:
    """As `ErrorModel.chances`. Without `with_view`, the question asks only which way the figure faces."""
    arcs = np.full((len(trials), max(len(trial.options) for trial in trials), 5), (0, -1, np.nan, np.nan, 0))
    heading, known = np.zeros(len(trials)), np.ones(len(trials), bool)
    for place, trial in enumerate(trials):
        try:
            by_answer = arcs_of(trial)
            arcs[place, : len(trial.options)] = np.array([by_answer[one] for one in trial.options], float)
            heading[place] = trial.scene["heading"]
        except (VptError, LookupError, TypeError, ValueError):  # other people's scenes can hold anything
            arcs[place], known[place] = (0, 180, np.nan, np.nan, 0), False
    views = Views(arcs[..., :3], heading)
    answers = np.empty((len(trials), LOST + 1, 1 + len(CHOOSING), arcs.shape[1]), np.float32)
    answers[:, LOST] = views.guess
    answers[:, :LOST] = views.figure[:, :, None]
    for place, (_, choose) in enumerate(CHOOSING if with_view else (), start=1):
        answers[:, :LOST, place] = choose(views)
    seen = np.stack([_seen_as(0, heading), *(see(heading) for _, see in SEEING)], axis=1, dtype=np.float32)
    seen[~known] = 0
    chosen = seen @ answers.reshape(len(trials), LOST + 1, -1)
    chosen = chosen.reshape(len(trials), len(SEEING) + 1, len(CHOOSING) + 1, 1, -1)
    if np.isnan(arcs[..., 3]).all():
        return chosen
    return np.einsum("tsco,trop->tscrp", chosen[..., 0, :], _readings(arcs), optimize=True).astype(np.float32)


def _readings(arcs: np.ndarray) -> np.ndarray:
    """By trial, by the way that reading goes and by the option meant: the chance of saying each option."""
    middle, reach, _, symbol, is_usual = np.moveaxis(arcs, -1, 0)
    same_symbol = symbol[:, :, None] == symbol[:, None]
    as_meant = np.broadcast_to(np.eye(arcs.shape[1]), same_symbol.shape)
    inverted = same_symbol & (apart(180, middle) < reach + 1e-6)[:, None]
    # Four readings are a quarter turn apart, so there a symbol is tilted half as far.
    tilts = np.where(same_symbol, (apart(middle) * 90 / np.abs(reach))[:, None], np.inf)
    tilt, usual = tilts.min(axis=2, keepdims=True), same_symbol * is_usual[:, None]
    misread = [
        np.where(tilt > most, usual if to_usual else same_symbol, as_meant) for most, to_usual in TILTS
    ]
    ways = np.stack([as_meant, inverted, *misread], axis=1)
    return ways / np.maximum(ways.sum(axis=-1, keepdims=True), 1)

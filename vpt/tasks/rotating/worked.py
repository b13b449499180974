"""A worked answer to a Rotating Figure trial: the heading, where the thing lies, the turn, the result."""

from vpt.tasks.rotating.scene import WALLS, polar, quarter_turns
from vpt.tasks.trial import Trial


def worked_answer(trial: Trial) -> str:
    """Angles are degrees clockwise from the top of the image, to the nearest whole one."""
    scene, heading = trial.scene, trial.scene["heading"]
    who = "person" if scene.get("person", True) else "arrow"
    steps = [f"The {who} faces {_degrees(heading)} clockwise from the top of the image."]
    if trial.set == "control_2":
        wall = WALLS[quarter_turns(heading)]
        return f"{steps[0]} That is towards the {wall} wall, which is {scene['walls'][wall]}."
    turn = 0 if trial.set == "control_1" else heading
    name, symbol = "The symbol", scene["symbols"][0]
    if trial.set == "test_3":
        name = f"The symbol on their {scene['side']}"
        symbol = next(one for one in scene["symbols"] if _side(polar(one, scene)[0] - turn) == scene["side"])
    bearing = polar(symbol, scene)[0]
    steps.append(f"{name} lies {_degrees(bearing)} clockwise from the top, measured at the centre.")
    if trial.set == "control_1":
        steps.append("The question is about my own view, so nothing is turned.")
    else:
        steps.append(f"Turning the image {_degrees(turn)} anticlockwise makes the {who} face the top.")
    if trial.set == "test_1":
        depth = "in front of" if (bearing - turn + 90) % 360 < 180 else "behind"
        steps.append(f"The symbol is then at {_degrees(bearing - turn)}, which is {depth} them.")
    elif trial.question == "spatial":
        steps.append(
            f"The symbol is then at {_degrees(bearing - turn)}, which is on the {_side(bearing - turn)}."
        )
    else:
        steps.append(f"The symbol then reads as {trial.target}.")
    return " ".join(steps)


def _degrees(angle: float) -> str:
    return f"{round(angle) % 360}°"


def _side(bearing: float) -> str:
    return "right" if bearing % 360 < 180 else "left"

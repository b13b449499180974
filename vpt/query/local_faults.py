"""Why a local model would not load or answer: this machine, the installation, or the model itself."""

import re

import psutil

from vpt.errors import VptError

_OUT_OF_MEMORY = re.compile(r"out of memory|can(no|')t allocate memory|not enough memory|bad_alloc", re.I)
_LESS_MEMORY = (
    "Free some memory, choose a smaller model, or serve it on a larger machine and use --base-url. "
    "Whatever was stored is safe."
)


def require_room(model: str, weight_bytes: int) -> None:
    """The system kills a process that fills its memory, and leaves it no time to say why."""
    room = psutil.virtual_memory().total + psutil.swap_memory().total
    if weight_bytes > room:
        raise VptError(
            f"Out of memory: {model} needs {weight_bytes / 1e9:,.0f} GB for its weights, and this machine "
            f"has {room / 1e9:,.0f} GB. {_LESS_MEMORY}"
        )


def explained(error: Exception, what_failed: str, advice: str) -> VptError:
    """`advice` is for a fault of the model's. transformers wraps errors, so their causes are read too."""
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:
        causes.append(cause)
    said = " ".join(map(str, causes))
    if any(isinstance(cause, MemoryError) for cause in causes) or _OUT_OF_MEMORY.search(said):
        return VptError(f"Out of memory. {what_failed}: {_first_line(error)} {_LESS_MEMORY}")
    if "torchvision" in said.lower():
        return VptError(
            "This model needs torchvision, which is missing or does not match torch. The model is not at "
            "fault. Run `make setup EXTRAS=local`, or install torch and torchvision in one pip command."
        )
    if isinstance(error, ImportError):
        return VptError(
            f"This model needs a package that is not installed: {_first_line(causes[-1])} "
            "Install it with pip, and run again."
        )
    return VptError(f"{what_failed}: {_first_line(error)} {advice}")


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".") + "."

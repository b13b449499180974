"""Goes on with a model folder's run whose stored revision covers its weights but not its chat template."""

from typing import Any

from vpt.results.store import Run, Store


def go_on_with_revision(model: Any, store: Store, *, remember: bool) -> str:
    """Gives the model the stored revision, so that the run is not asked again, and says so.

    The first template met with is taken to be that run's. It is remembered as a run without results, so
    that an edit after that is noticed.
    """
    revision = getattr(model, "revision", "")
    weights, _, template = revision.partition("+")
    if not template:
        return ""
    stored = [
        str(run.settings.get("revision")) for run in store.all_runs().values() if run.model == model.name
    ]
    first_met = next((one for one in stored if one.startswith(f"{weights}+")), revision)
    if weights not in stored or first_met != revision:
        return ""
    if remember:
        store.add_run(Run(model.name, model.source, {"revision": revision}))
    model.revision = weights
    return (
        "This run was stored with no hash of its chat template, and goes on. If it began with another "
        "template, use a new results folder."
    )

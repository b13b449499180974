"""Results for tests, with no model asked."""

from tempfile import TemporaryDirectory

from vpt import tasks
from vpt.results.importers import import_files
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.store import Store
from vpt.results.table import results_table


def make_results(folder, model, trials, reply=lambda trial: trial.target, source="measured", **settings):
    """Stores a model's replies in `folder`, unless that is None, and gives their results table.

    `trials` are trials or their ids. `reply` is a text or a `Reply`, or a function from a trial to one.
    """
    run, results = Run.from_settings(model, source, settings), []
    for item in trials:
        trial = item if isinstance(item, tasks.Trial) else tasks.make_trial(item)
        said = reply(trial) if callable(reply) else reply
        results.append(Result(run, trial, said if isinstance(said, Reply) else Reply(said)))
    if folder is not None:
        with Store(folder, create=True) as store:
            store.add(results)
    return results_table(results)


def read_results(path, model=None):
    """The results that importing a file or folder gives."""
    with TemporaryDirectory() as folder:
        import_files([path], folder, model)
        with Store(folder) as store:
            return list(store.results())

import io

import pandas as pd
import pytest

import vpt
from vpt.cli import main


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run --model gpt-4o", "set OPENAI_API_KEY"),
        ("reproduce --model gpt-4o", "set OPENAI_API_KEY"),
        ("run --model strategy:psychic", "Unknown rotating strategy 'psychic'"),
        ("run --model strategy:mirror --task director", "Unknown director strategy 'mirror'"),
        ("run --model strategy:guess --task rotate", "Unknown task 'rotate'"),
        ("run --model strategy:guess --preset huge", "Unknown preset 'huge'"),
        ("reproduce --preset huge", "Unknown preset 'huge'"),
        ("run --model strategy:guess --set test_9", "Unknown set 'test_9'"),
        ("run --model strategy:guess --limit 0", "1 or more"),
        ("run --model strategy:guess --seed -1", "0 or more"),
        ("run --model strategy:guess --shard 3/2", "Write I/N"),
        ("run --model strategy:guess --batch", "takes no batches"),
        ("run --model strategy:guess --temperature 1", "does not apply"),
        ("run --model strategy:guess --stimuli empty", "not a stimulus folder"),
        ("run --model strategy:guess --prompts absent.toml", "Cannot read absent.toml"),
        ("run --model strategy:guess --results notes.txt", "not a results folder"),
        ("run --model strategy:guess --results broken", "not a vpt store"),
        ("run --model m --base-url localhost:8000", "not a web address"),
        ("run --model m --dry-run --price cheap", "Cannot read the price"),
        ("run --model m --max-cost nan", "must be a number"),
        ("stimuli --limit 1 --out notes.txt", "Cannot use notes.txt"),
        ("export --results empty", "not a results folder"),
        ("export", "not a results folder"),
        ("diagnose --results notes.txt", "not a results folder"),
        ("reproduce --results empty", "not a results folder"),
    ],
)
def test_bad_input_gets_one_clear_line(command, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder in ("empty", "broken"):
        (tmp_path / folder).mkdir()
    for file in ("notes.txt", "broken/results.sqlite"):
        (tmp_path / file).write_text("Not a database, but mine.\n" * 20)
    assert main(command.split()) == 1
    said = capsys.readouterr()
    assert (said.out, said.err.count("\n")) == ("", 1)
    assert cause in said.err
    assert not (tmp_path / "results").exists()


def test_run_export_and_diagnose(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "--model", "strategy:mirror", "--limit", "400"]) == 0
    capsys.readouterr()
    assert main(["export"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table.task.value_counts().to_dict() == {"rotating": 200, "avatar": 200}
    assert set(table.source) == {"simulated"}
    assert main(["diagnose", "--csv"]) == 0
    findings = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert set(findings[findings["size"] > 0.9].finding) == {"mirror"}


def test_the_public_names_exist():
    assert all(callable(getattr(vpt, name)) for name in vpt.__all__)

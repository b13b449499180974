import csv
import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from vpt.paths import NOTEBOOKS
from vpt.report import latex, tables

SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"
NAMES = [SCRIPT, "=1+1", "@SUM(A1)", "-2+3", r"\input{x} 5% & $\frac$", "_under", "[模型]", "two\nlines"]
LONG_NAME = "local:an-organisation/Vision-Language-72B-Instruct (prompts=0b2a2b09, temperature=0.7)"
AWKWARD = {
    "names": {"model": NAMES, SCRIPT: -0.12345, "p": 0.0002},
    "long_name": {"model": [LONG_NAME, "o3"], "against": LONG_NAME, "accuracy": [0.5, np.nan]},
    "wide": {"model": ["GPT-4o", "o3"], **{f"se {i} refitted": [-1234.5 - i, 0.25] for i in range(30)}},
    "models_across": {"angle": [0, 45], **{f"{LONG_NAME} {i}": 0.5 for i in range(7)}},
    "prose": {f"prompt {i}": ["Which side is the symbol on? " * 12, "Left."] for i in range(5)},
    "huge_numbers": {"odds": [1e90, -np.inf], "n": [10**20, 1], "interval": "-0.51 [-0.75, -0.25]"},
    "after_a_line_break": {"first": ["a", "[1] b", "* c"]},
    "no_rows": {"model": [], "accuracy": []},
}


def read_csv(frame, digits=3):
    return list(csv.reader(io.StringIO(tables.as_csv(frame, digits))))


def test_names_stay_text_in_csv_and_latex():
    frame = pd.DataFrame({"model": [*NAMES, "a--b"], "=b": -0.12345, "p": 0.0002})
    rows = read_csv(frame)
    assert rows[0] == ["model", "'=b", "p"]
    assert [row[0] for row in rows[2:5]] == ["'=1+1", "'@SUM(A1)", "'-2+3"]
    assert rows[1] == [SCRIPT, "-0.123", "0.0002"]
    text = tables.as_latex(tables.cells(frame), SCRIPT, "name")
    assert text.isascii() and "a-{-}b &" in text
    assert r"\textbackslash{}input\{x\} 5\% \& \$\textbackslash{}frac\$ & \ensuremath{-}0.123 &" in text


def test_greek_and_accents_are_set_as_letters_and_other_scripts_as_code_points():
    assert latex.escape("χ š ł 模") == r"\ensuremath{\chi} \v{s} \l{} (U+6A21)"
    assert "U+" not in latex.escape("αβγδεζηθικλμνξοπρςστυφχψωΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩµšőłćğ₂³°×")


def test_the_csv_has_the_digits_shown_and_stays_numeric():
    frame = pd.DataFrame(
        {"n": [3, 4], "b": [-2e-15, 1.23456], "χ²": [201.976, np.nan], "p": [1.578e-43, 0.0198]}
    )
    assert read_csv(frame, {"χ²": 1})[1:] == [["3", "0.000", "202.0", "2e-43"], ["4", "1.235", "", "0.020"]]
    assert pd.read_csv(io.StringIO(tables.as_csv(frame))).dtypes.map(pd.api.types.is_numeric_dtype).all()


@pytest.mark.parametrize("write", [tables.as_csv, tables.cells])
def test_the_last_bits_of_a_fit_change_nothing(write):
    frame = pd.DataFrame({"estimate": [0.0, 0.5625, 0.1875, -0.0005], "p": [1.0, 0.0625, 3e-5, 1e-160]})
    assert write(frame * (1 + 1e-13) + [1e-14, 0]) == write(frame * (1 - 1e-13) - [1e-14, 0])


def test_a_table_too_wide_continues_with_its_row_names_and_loses_no_cell():
    frame = pd.DataFrame(AWKWARD["wide"])
    text = tables.as_latex(tables.cells(frame, 1), "Caption.", "wide")
    rows = re.findall(r"^GPT-4o & (.*) \\\\$", text, re.MULTILINE)
    assert len(rows) > 1 and text.count(r"\label") == 1
    assert " & ".join(rows).split(" & ") == [rf"\ensuremath{{-}}{1234.5 + i}" for i in range(30)]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("points", [10, 12])
def test_the_papers_tables_and_awkward_ones_fit_an_article(points, tmp_path):
    files = (NOTEBOOKS.parent / "figures/tables").glob("prunty*.csv")
    cells = {file.stem: list(csv.reader(io.StringIO(file.read_text("utf-8")))) for file in files}
    assert len(cells) >= 21
    cells |= {name: tables.cells(pd.DataFrame(columns)) for name, columns in AWKWARD.items()}
    body = "".join(tables.as_latex(one, f"From {LONG_NAME}.", name) for name, one in cells.items())
    every_character = "\n\n".join(latex.escape(f"{chr(code)}a") for code in range(0x2300))
    body += re.sub(r"\(U\+\w+\)a\s*", "", every_character)
    preamble = rf"\documentclass[{points}pt]{{article}}\usepackage{{booktabs,longtable}}"
    (tmp_path / "all.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}", "utf-8")
    for _ in range(2):  # longtable settles its widths in the second pass
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "all.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1000:]
    assert not re.findall("Overfull.*|Missing character.*", (tmp_path / "all.log").read_text("latin-1"))

import csv
import io

import pandas as pd

from vpt.report import tables

SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"
NAMES = [SCRIPT, "=1+1", "@SUM(A1)", "-2+3", r"\input{x} 5% & $\frac$", "_under", "[模型]", "two\nlines"]


def test_names_stay_text_in_csv_and_latex():
    frame = pd.DataFrame({"model": NAMES, SCRIPT: -0.12345, "p": 0.0002})
    rows = list(csv.reader(io.StringIO(tables.as_csv(frame))))
    assert [row[0] for row in rows[2:5]] == ["'=1+1", "'@SUM(A1)", "'-2+3"]
    assert rows[1][1:] == ["-0.12345", "0.0002"]
    latex = tables.as_latex(tables.cells(frame), SCRIPT, "name")
    assert latex.isascii()
    assert (
        r"\textbackslash{}input\{x\} 5\% \& \$\textbackslash{}frac\$ & $-$0.123 & \textless{}.001 \\" in latex
    )

"""Why a model fails. docs/diagnosis.md has the method.

`vpt.diagnose` is in verdicts.py. It rests on staged.py (with grid, evidence and sharing), then findings and
regions, then judging, and is put into words by telling, cells and printing. adaptive.py chooses its trials.
"""

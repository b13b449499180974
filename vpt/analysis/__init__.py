"""From trials to tables: accuracy, regressions, diagnoses and the papers' own numbers."""

from vpt.lazy import on_first_use

_HOMES = {
    "applied_rotation": "vpt.analysis.remedies",
    "avatar_counts": "vpt.analysis.leonard",
    "avatar_times": "vpt.analysis.leonard",
    "beside_people": "vpt.analysis.participants",
    "bin_middles": "vpt.analysis.proportions",
    "bin_names": "vpt.analysis.proportions",
    "contrast_table": "vpt.analysis.fit_tables",
    "director_factors": "vpt.analysis.prunty_director",
    "director_guessers": "vpt.analysis.director_audit",
    "director_means": "vpt.analysis.prunty_director",
    "display_name": "vpt.analysis.names",
    "effect_table": "vpt.analysis.fit_tables",
    "error_kinds": "vpt.analysis.diagnosis.predicted",
    "error_offsets": "vpt.analysis.prunty_director",
    "expected": "vpt.analysis.gathering",
    "fit_published": "vpt.analysis.diagnosis.published",
    "gather": "vpt.analysis.gathering",
    "one_model": "vpt.analysis.remedies",
    "paired_gains": "vpt.analysis.remedies",
    "paired_tests": "vpt.analysis.paired",
    "people_trials": "vpt.analysis.participants",
    "prunty_table": "vpt.analysis.prunty_tables",
    "recorded_variants": "vpt.analysis.remedies",
    "regression_table": "vpt.analysis.fit_tables",
    "response_times": "vpt.analysis.participants",
    "rotating_counts": "vpt.analysis.prunty_rotating",
    "simulate": "vpt.analysis.diagnosis.simulated",
    "time_slopes": "vpt.analysis.participants",
    "with_twins": "vpt.analysis.remedies",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)

"""From trials to tables: accuracy, regressions, diagnoses and the papers' own numbers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "ablations": ["differences", "first_model"],
        "accuracy": ["bin_middles", "bin_names"],
        "diagnosis.diagnose": ["verdict_table"],
        "display": ["display_name"],
        "gathering": [
            "applied_rotation",
            "gather",
            "one_model",
            "recorded_replies",
            "recorded_table",
            "recorded_variants",
        ],
        "papers.director_audit": ["director_guessers"],
        "papers.leonard": ["avatar_counts", "avatar_times"],
        "papers.m_shape": ["fit_published"],
        "papers.prunty_arms": ["arm_gains", "arm_pairs"],
        "papers.prunty": [
            "director_factors",
            "director_means",
            "error_offsets",
            "prunty_table",
            "rotating_counts",
        ],
        "participants": ["beside_people", "people_trials", "response_times", "time_slopes"],
        "read_out": ["decode"],
        "regression_tables": ["contrast_table", "effect_table", "regression_table"],
        "strategies": ["error_kinds", "expected", "simulate"],
        "titles": ["for_figures"],
    },
)

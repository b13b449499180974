"""From trials to tables: accuracy, regressions, diagnoses and the papers' own numbers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "accuracy": ["bin_middles", "bin_names"],
        "diagnosis.predicted": ["error_kinds"],
        "diagnosis.published": ["fit_published"],
        "diagnosis.simulated": ["simulate"],
        "display": ["display_name"],
        "gathering": ["expected", "gather"],
        "papers.director_audit": ["director_guessers"],
        "papers.leonard": ["avatar_counts", "avatar_times"],
        "papers.prunty_director": ["director_factors", "director_means", "error_offsets"],
        "papers.prunty_rotating": ["rotating_counts"],
        "papers.prunty_tables": ["prunty_table"],
        "participants": ["beside_people", "people_trials", "response_times", "time_slopes"],
        "regression_tables": ["contrast_table", "effect_table", "regression_table"],
        "variants": ["applied_rotation", "one_model", "recorded_variants"],
    },
)

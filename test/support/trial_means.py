"""The ideomotor results of a separate implementation, in percent."""

TRIAL_MEANS = {
    "case1_n10_after_10": 68.6,
    "case3_by_tuning_sd": [100, 76, 50, 25],
    "case4_suboptimal": 75.0,
    "case5_random": 68.8,
    "case5_goal_directed": 75.5,
    "case5_best_effect": 98.3,
    "case5_best_action": 100,
    "case5_without_planning": 88.9,
    "case5_with_planning": 99.8,
}

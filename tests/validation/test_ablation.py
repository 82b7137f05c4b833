"""`make ablate` charges each step with what is lost without it."""

from rgm_sdrl.validation.ablation import in_use
from scripts.ablate import changes, summary


def test_each_step_is_left_out_of_the_cases_that_reach_it_and_of_no_other():
    cases = {
        "curved": lambda seed: seed + 1 - 0.5 * in_use("curve") + 0 * in_use("idle"),
        "straight": lambda seed: seed + 0 * in_use("idle"),
    }
    found = changes(cases, seeds=2)
    rises = found.groupby(["step", "case"])["rise"].mean().to_dict()
    assert rises == {("curve", "curved"): 0.5, ("idle", "curved"): 0, ("idle", "straight"): 0}
    assert "| curve | 1 | +0.500 ± 0.000 | +0.500 (curved)" in "\n".join(summary(found))
    assert in_use("curve")

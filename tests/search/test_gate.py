import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall_skill.search.gate import Gate, Step


def step(tier, confidence, new=True):
    return Step(tier, int(new), confidence, 0.0, new)


@pytest.mark.parametrize(
    ("gate", "trail", "reads", "stop"),
    [
        (Gate(), [step("L0", 0.7)], [], "confident"),
        (Gate(deep=True), [step("L0", 0.9)], ["L2.5", "L4"], "confident"),
        (Gate(), [step("L0", 0.3), step("L2", 0.35)], ["L4"], "exhausted"),
        (Gate(strict=True), [step("L0", 0.3), step("L2", 0.35)], [], "plateau"),
        (Gate(strict=True), [step("L0", 0.3), step("L2", 0.4)], ["L2.5", "L4"], "exhausted"),
        (Gate(strict=True), [step("L0", 0.3), step("L2", 0.3, new=False)], ["L2.5", "L4"], "exhausted"),
        (Gate(), [step("L0", 0.02)], ["L2.5", "L4"], "exhausted"),
        (Gate(), [step("L2.5", 0.4), step("L4", 0.45)], ["L2.5", "L4"], "plateau"),
        (Gate(confident=0.4), [step("L2.5", 0.4)], [], "confident"),
    ],
)
def test_rules(gate, trail, reads, stop):
    assert [tier for tier in ("L2.5", "L4") if gate.reads(tier, trail)] == reads
    assert gate.stop(trail) == stop


steps = st.builds(step, st.sampled_from(["L0", "L2", "L2.5"]), st.floats(0, 1), st.booleans())


@given(st.lists(steps, min_size=1, max_size=4))
def test_modes_differ_only_in_how_far_they_read(trail):
    sure = trail[-1].confidence >= 0.7
    assert Gate().reads("L4", trail) != sure
    assert Gate(deep=True).reads("L4", trail)
    assert Gate(strict=True).reads("L2.5", trail) <= Gate().reads("L2.5", trail)
    assert {gate.stop(trail) == "confident" for gate in (Gate(), Gate(strict=True), Gate(deep=True))} == {sure}

"""Why a hit won, what is still uncertain, and why the gate stopped, in words."""

from collections.abc import Sequence

from recall_skill.question.parse import Question
from recall_skill.ranking import weights
from recall_skill.reply import Reasons
from recall_skill.search.candidate import Ranking
from recall_skill.search.gate import CONFIDENT, PLATEAU, Gate, Step
from tiers.query import Query
from tiers.rails.personal import mask_personal

_CLOSE = 0.25  # of `lead`


def reasons_for(best: Ranking, question: Question, query: Query, stopped: str) -> Reasons:
    if not best.found:
        return Reasons(stopped=stopped)
    return Reasons(_won(best, question), _doubt(best, question, query), stopped, tuple(query.terms))


def why_stopped(gate: Gate, trail: Sequence[Step], stop: str) -> str:
    confidence = trail[-1].confidence if trail else 0.0
    if stop == CONFIDENT:
        tier = next(step.tier for step in trail if step.confidence == confidence)
        return f"confidence reached {confidence:.2f} at {tier}, and {gate.confident:g} is enough to answer"
    if stop == PLATEAU:
        return f"new material raised confidence by less than {gate.plateau:g}, so more would be noise"
    return f"no tier was left to read, and confidence ended at {confidence:.2f}, under {gate.confident:g}"


def _won(best: Ranking, question: Question) -> str:
    first, *rest = best.found
    said = [weights.INPUTS["exact"]] if first.exact else []
    if question.newest is not None:
        said.append(f"it is the {'newest' if question.newest else 'oldest'} of the good matches")
    if first.inputs.get("theme"):
        said.append("it is tagged with the theme")
    if not said:
        rival = next((one.inputs for one in rest if one.tier == first.tier), {})
        model = weights.fitted()[best.model.replace("sure", "rank").replace("exact", "transcripts")]
        gains = {name: w * (first.inputs.get(name, 0.0) - rival.get(name, 0.0)) for name, w in model.items() if w > 0}
        said = [weights.INPUTS[name] for name in sorted(gains, key=gains.__getitem__)[:-3:-1] if gains[name] > 0]
    said = said or ["it is the latest of equal matches"]
    return "; ".join([*said, f"its best passage holds {first.coverage:.0%} of the question's words, by rarity"])


def _doubt(best: Ranking, question: Question, query: Query) -> str:
    first, inputs, shown = best.found[0], best.inputs or {}, mask_personal(question.text)
    if question.error and not first.exact:
        return "this exact error never came up; these only resemble it"
    lacking = (question.spelled.get(term, "") for bit, term in enumerate(query.terms) if not first.words >> bit & 1)
    said = []
    if missing := list(dict.fromkeys(word for word in lacking if word and word in shown))[:5]:
        said.append(f"the first lacks {', '.join(f'“{word}”' for word in missing)}")
    if inputs.get("off_date"):
        said.append("the first is not from the date asked for")
    if first.entry and question.past:
        said.append("hot memory says what is so, not what happened")
    if len(best.found) > 1 and inputs.get("lead", 0.0) < _CLOSE:
        said.append("several match about equally well")
    return "; ".join(said) or "the words are there, but too common or too far apart to be sure"

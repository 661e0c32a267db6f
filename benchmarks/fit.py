"""Fit recall's ranking and confidence weights, and report on homes that the fit has not seen.

    python benchmarks/fit.py HOMES [--write] [--no-report]

HOMES holds the folders locomo/, beam/ and swe/ that homes.py lays out; mixed/ is added. The `meaning` models are fitted
only if the `semantic` extra and its model are installed. --write replaces recall_skill/weights.json.
"""

import argparse
import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import mixed
import numpy as np
import score
from scipy.optimize import minimize

from recall_skill.question.parse import parse_question
from recall_skill.ranking import weights
from recall_skill.ranking.confidence import judge
from recall_skill.ranking.order import rank
from recall_skill.search.tier_reads import Search
from tiers.home.location import find_home
from tiers.home.settings import Settings
from tiers.reader import Reader
from tiers.semantic.consult import model_folder

SETS = ("locomo", "beam", "mixed", "swe")
FOLDS = 5

_WORDS = ["window", "turn", "user", "whole", "pairs", "opening", "length", "sentence", "date"]
_SURE = ["bias", "share", "lead", "clear", "held", "alone", "unknown", "off_date", "sentence", "date"]
_SURE_OF_TURNS = [*_SURE, "rare", "specific", "length", "opening"]
MODELS = {
    "rank_notes": ["coverage", "sentence", "whole", "date"],
    "rank_transcripts": _WORDS,
    "rank_meaning": [*_WORDS, "both", "subject", "gist"],
    "sure_notes": _SURE,
    "sure_transcripts": _SURE_OF_TURNS,
    "sure_meaning": [*_SURE_OF_TURNS, "meaning", "closer"],
    "sure_exact": ["bias", "exact", "whole_text"],
}
# An input may only count in the direction that its name gives, so no data set's quirk can flip one.
AGAINST = {"length", "unknown", "off_date"}
FREE = {"bias"}
# beam has a seventh of locomo's questions, and is the only chat with an assistant.
SET_WEIGHT = {"locomo": 1.0, "beam": 2.5, "mixed": 1.0, "swe": 1.0}
# A wrong stop at an episode also forgoes the transcripts' better ranking, so it counts several times.
# Meaning is as close for a question that the home cannot answer as for one that it can, so it is held back a little.
WRONG_WEIGHT = {"sure_notes": 3.0, "sure_meaning": 1.25}
RIDGE = 0.05
SURE = np.log((0.7 + weights.MARGIN) / (0.3 - weights.MARGIN))  # the default threshold, as fitted log odds


@dataclass
class Case:
    """One question's finds at one tier, before ranking."""

    set: str
    home: Path
    kind: str
    judges_gate: bool
    gold: set[str]
    found: list
    search: Search


class Recorder(Search):
    def record(self):
        self.seen = {}
        self.view.settings = self.view.settings._replace(confident=2.0)  # so that meaning is always consulted
        self.read_episodes()
        self.read_transcripts()
        return self

    def _judged(self, found, kind):
        self.seen.setdefault(kind, found)
        return super()._judged(found, kind)


def collect(root):
    cases = []
    for name in SETS:
        for home in score.homes_in(root / name):
            (home / "recall.toml").unlink(missing_ok=True)
            reader = Reader(find_home(home))
            if model_folder(reader.home, Settings()):
                from tiers.semantic.vectors import embed_history

                embed_history(reader, None)
            for row in score.questions_in(home):
                question = parse_question(row["question"], datetime.fromisoformat(row["now"]).date())
                search = reader.read(lambda view, question=question: Recorder(view, question, 5).record())
                cases += [
                    Case(name, home, kind, row["kind"] != "wrong-speaker", set(row["sessions"]), found, search)
                    for kind, found in search.seen.items()
                    if found
                ]
    return cases


def solve(loss, names):
    bounds = [(None, None) if name in FREE else (None, 0) if name in AGAINST else (0, None) for name in names]

    def ridged(w):
        value, gradient = loss(w)
        return value + RIDGE * w @ w, gradient + 2 * RIDGE * w

    solution = minimize(ridged, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(value), 3) for name, value in zip(names, solution, strict=True)}


def fit_ranking(cases, names):
    """A softmax over each question's finds: half for any right one first, half for all of them high."""
    width = max(len(case.found) for case in cases)
    x = np.zeros((len(cases), width, len(names)))
    real, right = np.zeros(x.shape[:2], bool), np.zeros(x.shape[:2], bool)
    for row, case in enumerate(cases):
        for column, one in enumerate(case.found):
            x[row, column] = [one.inputs.get(name, 0.0) for name in names]
            real[row, column], right[row, column] = True, one.session in case.gold
    weight, even = np.array([SET_WEIGHT[case.set] for case in cases]), right / right.sum(1, keepdims=True)

    def loss(w):
        z = np.where(real, x @ w, -1e9)
        p = np.exp(z - z.max(1, keepdims=True))
        p /= p.sum(1, keepdims=True)
        hit = (p * right).sum(1, keepdims=True) + 1e-12
        value = -(np.log(hit[:, 0]) + (even * np.log(p + 1e-300)).sum(1)) / 2
        return weight @ value, np.einsum("ij,ijk->k", (p - (p * right / hit + even) / 2) * weight[:, None], x)

    return solve(loss, names)


def fit_confidence(rows, model):
    """Logistic regression on whether the first hit is right."""
    names = MODELS[model]
    x = np.array([[ranking.inputs.get(name, 0.0) for name in names] for _, ranking in rows])
    y = np.array([ranking.found[0].session in case.gold for case, ranking in rows], float)
    weight = np.array([SET_WEIGHT[case.set] for case, _ in rows]) * np.where(y, 1, WRONG_WEIGHT.get(model, 1))

    def loss(w):
        z = x @ w
        return weight @ (np.logaddexp(0, z) - y * z), x.T @ (weight * (1 / (1 + np.exp(-z)) - y))

    return solve(loss, names)


def fit(cases, shipped):
    """Put new weights in force. A model that these cases say nothing of keeps its shipped ones."""
    models = weights.fitted()
    models.update(shipped)
    for kind in ("notes", "transcripts", "meaning"):
        # Ranking is learnt from near misses, which the mixed homes lack.
        usable = [c for c in cases if c.kind == kind and c.set != "mixed" and not c.search.question.error]
        if usable := [c for c in usable if any(one.session in c.gold for one in c.found)]:
            models[f"rank_{kind}"] = fit_ranking(usable, MODELS[f"rank_{kind}"])
    rows = {}
    for case in (case for case in cases if case.judges_gate):
        asked = case.search.question, case.search.query
        ranking = judge(rank(case.found, f"rank_{case.kind}", *asked), case.kind, *asked)
        if ranking.found:
            rows.setdefault(ranking.model, []).append((case, ranking))
    for model in sorted(rows, reverse=True):  # transcripts before meaning, which sees only what they leave unsure
        judged = rows[model]
        if model == "sure_meaning":
            sure = {id(c.search) for c, r in rows["sure_transcripts"] if weights.weighed(r.model, r.inputs) > SURE}
            judged = [(case, ranking) for case, ranking in judged if id(case.search) not in sure]
        if model != "sure_exact" or any(case.set == "swe" for case, _ in judged):
            models[model] = fit_confidence(judged, model)
    return dict(models)


def trials_on(homes, semantic):
    return [trial for home in homes for trial in score.trials(home, score.product(home, semantic=semantic))]


def report(root, cases, shipped, modes):
    homes = {name: score.homes_in(root / name) for name in SETS[:3]}
    unseen = {}
    for fold in range(FOLDS):
        held = {name: homes[name][fold::FOLDS] for name in SETS[:2]}
        left_out = {home for listed in held.values() for home in listed}
        fit(without(cases, left_out), shipped)
        for name, listed in held.items():
            for semantic in modes:
                unseen.setdefault((name, semantic, "homes left out"), []).extend(trials_on(listed, semantic))
    for name, listed in homes.items():
        fit(without(cases, set(listed)), shipped)
        for semantic in modes:
            unseen[name, semantic, "set left out"] = trials_on(listed, semantic)
    score.print_table(
        {f"{name}, {how}{', semantic' * semantic}": trials for (name, semantic, how), trials in unseen.items()}
    )


def without(cases, homes):
    """The mixed homes repeat the others' questions, so a question that is left out is left out there too."""
    asked = {case.search.question.text for case in cases if case.home in homes}
    return [c for c in cases if c.home not in homes and not (c.set == "mixed" and c.search.question.text in asked)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("homes", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--no-report", action="store_true")
    args = parser.parse_args()
    if not (args.homes / "mixed").exists():
        mixed.lay_out(args.homes)
    shipped, cases = dict(weights.fitted()), collect(args.homes)
    text = json.dumps(fit(cases, shipped), indent=2, sort_keys=True) + "\n"
    if args.write:
        weights.FILE.write_text(text)
    else:
        print(text)
    if not args.no_report:
        report(args.homes, cases, shipped, (False, True) if any(c.kind == "meaning" for c in cases) else (False,))


if __name__ == "__main__":
    main()

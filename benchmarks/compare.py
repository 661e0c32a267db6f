"""recall beside its peers on public data, what each gate mode costs, and how far confidence can be trusted.

    python benchmarks/compare.py LOCOMO BEAM SWE [--hermes VENV] [--mempalace VENV] [--plot FILE] [--work DIR]

The three paths are the data files that homes.py reads. Rows for the `semantic` extra appear if its model is in place.
"""

import argparse
import functools
from datetime import datetime
from pathlib import Path
from statistics import fmean

import homes
import peers
import score

from recall_skill import Recall
from tiers.home.location import find_home
from tiers.home.settings import Settings
from tiers.reader import Reader
from tiers.semantic.consult import model_folder

SETS = ("locomo", "beam", "swe")
RANKING = ("hit@1", "recall@5", "evidence", "max-characters")
MODES = {"default": {}, "`--strict-gate`": {"strict_gate": True}, "`--deep`": {"deep": True}}
BINS = 10
FEWEST_IN_BIN = 10


def with_meaning(home):
    from tiers.semantic.vectors import embed_history

    ask = score.product(home, semantic=True)
    embed_history(Reader(find_home(home)), None)
    return ask


def print_modes(runs):
    print("| | hit@1 | answered | precision | tiers read | transcripts searched | mean ms |\n|---|" + "---:|" * 6)
    for name, trials in runs.items():
        figures = score.summary(trials)
        cells = [figures["hit@1"], figures["answered"], figures["precision"]]
        cells += [f"{fmean(len(t.tiers) for t in trials):.1f}", f"{fmean('L4' in t.tiers for t in trials):.0%}"]
        print(f"| {name} | {' | '.join(map(str, cells))} | {fmean(t.milliseconds for t in trials):.0f} |")


def foreign(work, semantic):
    """The share of locomo's questions that find nothing in the swe home, as they should."""
    score.product(work / "swe" / "swe", semantic)
    recall = Recall(work / "swe" / "swe")
    rows = [row for home in score.homes_in(work / "locomo") for row in score.questions_in(home)]
    return fmean(not recall.ask(row["question"], now=datetime.fromisoformat(row["now"])).hits for row in rows)


def plot(runs, path):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure, axes = pyplot.subplots(figsize=(6, 4.6), layout="constrained")
    axes.plot([0, 1], [0, 1], color="0.7", linestyle="--", linewidth=1)
    axes.axvline(Settings().confident, color="0.7", linewidth=1)
    for name, trials in runs.items():
        bins = [
            [t for t in trials if t.judges_gate and min(int(t.confidence * BINS), BINS - 1) == n] for n in range(BINS)
        ]
        bins = [found for found in bins if len(found) >= FEWEST_IN_BIN]
        points = [fmean(t.confidence for t in b) for b in bins], [fmean(t.right for t in b) for b in bins]
        (line,) = axes.plot(*points, label=name, linewidth=1.2 * (len(bins) > 2), marker="o", markersize=3)
        axes.scatter(*points, s=[len(b) * 0.8 for b in bins], color=line.get_color(), alpha=0.45)
    axes.set(xlabel="stated confidence", ylabel="share of first hits that were right")
    axes.legend(title="area: questions", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in SETS:
        parser.add_argument(name, type=Path)
    parser.add_argument("--hermes", type=Path, help="a virtual environment with hermes-agent")
    parser.add_argument("--mempalace", type=Path, help="a virtual environment with mempalace")
    parser.add_argument("--plot", type=Path, help="write the reliability plot here")
    parser.add_argument("--work", type=Path, default=Path("build/homes"))
    args = parser.parse_args()
    for name in SETS:
        if not (args.work / name).exists():
            getattr(homes, name)(homes.load(getattr(args, name)), args.work / name)

    own = {"recall": score.product}
    if model_folder(find_home(args.work), Settings()):
        own["recall, semantic"] = with_meaning
    others = {"literal grep": peers.literal_grep}
    if args.hermes:
        others["Hermes `session_search`"] = functools.partial(peers.session_search, args.hermes)
    if args.mempalace:
        others["MemPalace"] = functools.partial(peers.mempalace, args.mempalace)

    runs = {
        (s, name): score.run(args.work / s, system)
        for s in SETS
        for name, system in (own | others).items()
        if (s, name) != ("swe", "MemPalace")  # it would embed 25 MB of tool output
    }
    score.print_table({f"{s}, {name}": trials for (s, name), trials in runs.items()}, RANKING)
    print()
    score.print_table({f"{s}, {name}": runs[s, name] for s in SETS for name in own}, score.COLUMNS[3:])
    print()
    print_modes(
        {
            f"{s}, {mode}": score.run(args.work / s, functools.partial(score.product, **options))
            for s in ("locomo", "swe")  # beam has no episodes to stop at
            for mode, options in MODES.items()
        }
    )
    for name in own:
        print(f"\n{name}: {foreign(args.work, name != 'recall'):.1%} of locomo's questions find nothing in swe.")
    if args.plot:
        plot({s: runs[s, "recall"] for s in SETS}, args.plot)


if __name__ == "__main__":
    main()

"""A plot of stated confidence against how often the first hit was right."""

from statistics import fmean

from tiers.home.settings import Settings

BINS = 10
FEWEST_IN_BIN = 10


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

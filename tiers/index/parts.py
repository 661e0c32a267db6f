"""Which part of the index each file goes to. A file stays in its part, so erasing it rebuilds only that one."""

from collections.abc import Iterator, Mapping, Sequence

from tiers.index.rows import FileJob, Job

_PARTS = 32
_SMALLEST_PART = 2_000_000
_PER_FILE = 16_000  # a file costs about as much to index as this many more bytes
_EPISODE_COST = 8  # times a transcript's, byte for byte


def weight_of(source: str, size: int) -> int:
    return _PER_FILE + size * (_EPISODE_COST if source.startswith("episodes/") else 1)


def plan(files: Sequence[FileJob], placed: Mapping[str, int], weights: Mapping[int, int], longest: float) -> list[Job]:
    """`files` are in the order wanted. Jobs start small, so that a waiting question soon has something to search."""
    load = dict(weights)
    new = sum(weight_of(file.source, file.size) for file in files if file.source not in placed)
    room = max(_SMALLEST_PART, (sum(load.values()) + new) // _PARTS)
    jobs: list[Job] = []
    kept: dict[int, list[FileJob]] = {}
    for file in files:
        if file.source in placed:
            kept.setdefault(placed[file.source], []).append(file)
    for part, own in kept.items():
        jobs += [Job(part, batch) for batch, _ in _batches(own, longest, longest)]
    for batch, weight in _batches([f for f in files if f.source not in placed], _SMALLEST_PART, min(room, longest)):
        # Parts grow with the home, so there are never many more than `_PARTS`. Two jobs in a row can run at once.
        busy = jobs[-1].part if jobs and new > room else None
        fitting = [part for part in load if part != busy and load[part] + weight <= room]
        part = min(fitting, key=load.__getitem__, default=max(load, default=0) + 1)
        load[part] = load.get(part, 0) + weight
        jobs.append(Job(part, batch))
    return jobs


def _batches(files: Sequence[FileJob], first: float, most: float) -> Iterator[tuple[list[FileJob], int]]:
    batch, weight, wanted = list[FileJob](), 0, min(first, most)
    for file in files:
        if batch and weight + weight_of(file.source, file.size) > wanted:
            yield batch, weight
            batch, weight, wanted = [], 0, min(most, 1.5 * wanted)
        batch.append(file)
        weight += weight_of(file.source, file.size)
    if batch:
        yield batch, weight

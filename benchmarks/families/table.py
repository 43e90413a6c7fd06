"""The scores as a Markdown table, and their summary."""

from statistics import geometric_mean

from harness import OURS
from measure import Score
from report import duration
from targets import BEST


def header(peers: bool) -> list[str]:
    ours = f"| Row | Work | {OURS} | First call |"
    if not peers:
        return [ours, "|---|---|--:|--:|"]
    return [f"{ours} Beside it | Over the best peer | Target |", "|---|---|--:|--:|---|--:|---|"]


def line(score: Score, gpu: bool, peers: bool) -> str:
    row = score.row
    work = f"{row.work}, {'×'.join(f'{side:,}' for side in score.shape)}"
    work += f", {row.iterations} iterations" if row.iterations > 1 else ""
    ours = "failed" if OURS in score.failures else duration(score.ours)
    cells = [f"`{row.name}`", work, f"**{ours}**", duration(score.first_call)]
    if peers:
        cells += [
            "; ".join(_contender(score, name) for name in row.contenders(gpu)),
            _times(score.speed(BEST)),
            "; ".join(_verdict(score, *target) for target in row.targets(gpu).items()),
        ]
    return f"| {' | '.join(cells)} |"


def summary(scores: list[Score], gpu: bool) -> str:
    speeds = {score.row.name: speed for score in scores if (speed := score.speed(BEST))}
    if not speeds:
        return "No peer was measured."
    worst = min(speeds, key=speeds.__getitem__)
    met = [
        (score.speed(name) or 0) >= wanted
        for score in scores
        for name, wanted in score.row.targets(gpu).items()
    ]
    return (
        f"Over the best peer, the geometric mean of {len(speeds)} rows is "
        f"**{_times(geometric_mean(speeds.values()))}**, and the worst is `{worst}` at "
        f"**{_times(speeds[worst])}**. {sum(met)} of {len(met)} targets are met."
    )


def _times(speed: float | None) -> str:
    return "" if speed is None else f"{speed:.2f}×" if speed >= 0.1 else f"{speed:.2g}×"


def _contender(score: Score, name: str) -> str:
    if name not in score.others:
        return f"{name} {'skipped' if name in score.skipped else '**failed**'}"
    return f"{name} {duration(score.others[name])}" + " (**differs**)" * (name in score.failures)


def _verdict(score: Score, name: str, wanted: float) -> str:
    speed = score.speed(name)
    if speed is None:
        return f"{wanted:.2g}× {name}: not measured"
    return f"{wanted:.2g}× {name}: {_times(speed)}, {'met' if speed >= wanted else '**missed**'}"

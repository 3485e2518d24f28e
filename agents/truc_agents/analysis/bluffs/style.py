"""One sentence on what an agent's raises are. It claims only what the intervals support."""

from truc_agents.analysis.intervals import Estimate

_RARE = 0.02  # a share that counts as next to never
_NOISE_BITS = 0.05
_PRECISE = 0.1  # the width of an interval that would have shown a pattern
TOO_FEW = "There are too few hands to tell what its raises are."


def _above(first: Estimate, second: Estimate) -> bool:
    return first.interval[0] > second.interval[1]  # never, if either has no decisions


def style(measures: dict[str, Estimate]) -> str:
    weak, middle, strong = (measures[f"{band}_raise_rate"] for band in ("weak", "middle", "strong"))
    rate, share, bits = (measures[name] for name in ("raise_rate", "bluff_share", "raise_bits"))
    if not rate.count:
        return "It had no chance to raise."
    if not share.count:
        return "It never raises." if rate.interval[1] < _RARE else TOO_FEW
    if bits.interval[1] < _NOISE_BITS and share.value > 0:
        return (
            "Its raises hardly follow its cards, so its weak raises are noise, not skilled bluffs."
        )
    if _above(weak, middle) and _above(strong, middle):
        return "Its raises are polarised: it raises strong and weak hands more than middling ones."
    if _above(middle, weak) and _above(middle, strong):
        return "It raises middling hands more than strong or weak ones."
    if _above(weak, strong):
        return "It raises weak hands more than strong ones."
    if _above(strong, weak) and share.interval[1] < _RARE:
        return "It raises for value, and all but never bluffs."
    if _above(strong, weak) and share.interval[0] > 0 and share.interval[1] < 0.5:
        return "It raises mostly for value, and mixes in bluffs."
    if _above(strong, weak):
        return "It raises strong hands more than weak ones."
    measured = [each for each in (weak, middle, strong, bits) if each.count]
    if all(each.interval[1] - each.interval[0] < _PRECISE for each in measured):
        return "Its raises follow no simple pattern of weak, middling and strong hands."
    return TOO_FEW

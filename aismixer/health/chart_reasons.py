"""The reasons that come from a source's coverage. The rules of `reasons.py` hold here too."""

from aismixer.health.condition import Reason

_CHECK_ANTENNA = "check its antenna, cable and plugs for water or damage"


def weak_rate(source: str, rate: float, usual: float) -> Reason:
    text = f"{source} heard {rate:,.0f} a minute in the last hour, where {usual:,.0f} is usual"
    return Reason("weak_reception", text, _CHECK_ANTENNA)


def weak_range(source: str, nm: float, usual: float) -> Reason:
    text = f"{source} heard as far as {nm:.1f} nm in the last hour, where {usual:.1f} is usual"
    return Reason("weak_reception", text, _CHECK_ANTENNA)

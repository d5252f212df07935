"""Formats text for people to read, in logs, reports and terminals."""


def printable(text: str) -> str:
    """Escape control characters, so that untrusted text cannot move the cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 packet" or "2,000 packets"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def age(seconds: float) -> str:
    """Return a duration in one rough unit, such as "90 s", "5 min" or "3 d"."""
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"


def byte_size(size: int) -> str:
    """Return a size in one rough unit, such as "12 kB" or "1.4 GB"."""
    for unit, factor in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size / 1000:.0f} kB"

"""The rest of aismixer words its messages as clauses, for a log. A page shows sentences."""

import re

FILL_IN = "Fill this in."


def full_stop(clause: str) -> str:
    return clause if clause.endswith((".", "?")) else f"{clause}."


def sentence(clause: str) -> str:
    """A first word that is a name, such as udp:roof or allow_from, keeps its spelling."""
    return full_stop(re.sub(r"^[a-z]+(?=[:,]? )", lambda word: word[0].capitalize(), clause))


def beside_field(clause: str) -> str:
    """Beside a field, there is no need to repeat the config's key, or what has been typed."""
    return sentence(re.sub(r"^\w+ is (['\"].*|empty), but (?=must be )", "this ", clause))

"""The types of JSON values, for where the values themselves vary or are English."""

_NAMES = {type(None): "null", bool: "boolean", int: "integer", str: "string", list: "list"}

# These fields measure a time or a rate, so each may be written with or without a fraction.
_MEASURES = {"age", "ago", "lasted", "last_active", "last_heard", "per_minute", "uptime"}
_MEASURES |= {"expires", "time"}


def shape(value, field=None):
    if isinstance(value, dict):
        return {key: shape(each, key) for key, each in value.items()}
    if type(value) is float or (type(value) is int and field in _MEASURES):
        return "number"
    return _NAMES[type(value)]


def row_shape(row):
    """A row of the report: the type of every field, and the values that a program may rely on."""
    # A counter that is absent means 0, so one that is 0 may be left out.
    row = {**row, "totals": {name: count for name, count in row["totals"].items() if count != 0}}
    row["totals"].pop("ignored_replies", None)  # It moves if a test's hub is slow to answer.
    if "recent_drops" in row:  # Its counters are sampled once a second, so they may be behind.
        row["recent_drops"] = {}
    stable = ("name", "kind", "state", "total", "drops")
    return {"types": shape(row), "values": {key: row[key] for key in stable if key in row}}


def typed(fields, *names):
    """The same fields, with only the type of those named, since they vary or are English."""
    return {**fields, **{name: shape(fields[name], name) for name in names}}


def present(fields, *names):
    """The same fields, with only the presence of those named, since even their types vary."""
    assert {*names} <= {*fields}
    return {**fields, **dict.fromkeys(names, "present")}

"""An edit changes what it is asked to, and no other byte."""

import re
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from aismixer.config.document import parse_document
from aismixer.config.editing import CannotEdit, ConfigText
from tests.support.process import ROOT

PACKAGED = (ROOT / "etc/config.yaml").read_text()
BY_HAND = """\
# My station.
station_id:   'pier #4'   # As on the door.
own_mmsi: 002320123
udp_inputs:
-   { id: roof,  listen_ip: "::", listen_port: 17_779, allow_from: &lan [192.0.2.0/24] }

forwarders:  # Where it goes.
    # The first.
    - id: a     # It's ours.
      host: a.example.net
      # Between two keys.
      max_age: null
      port: +2345
      filter:
        types:
        - 1  # Class A.
        - 2

    -   # A lone dash.
        host: b.example.net
        greeting: |
          hello # there
        allow_from: *lan
    - {host: c.example.net,  # Over
       port: 3, tags: no}    # two lines.
dedup:
  ttl: 30s  # Enough.
# The end.
"""
SAVED_AS = {
    "as it is": lambda text: text,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "two editors": lambda text: text.replace("\n", "\r\n", 5),
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: re.sub(r"(?<!there)\n", "  \n", text),
    "indented": lambda text: re.sub(r"(?m)^(?=.)", "  ", text),
    "document marks": lambda text: f"---\n{text}...\n",
}
FILES = [save(text) for text in (PACKAGED, BY_HAND) for save in SAVED_AS.values()]
LONG = {"id": "hub", "host": "hub.example.net", "port": 19999, "remote_public_key": "A/+" * 15}


def comments(text):
    found = re.findall(r"(?:^|(?<=\s))# [^\r\n]*", text.lstrip("\ufeff"))
    return Counter(found)


def is_only_inserted(before, after):
    """Whether `after` is `before` with one piece put in."""
    same = next((n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
    return len(after) > len(before) and (same is None or after.endswith(before[same:]))


@pytest.mark.parametrize("text", FILES, ids=[*SAVED_AS] * 2)
def test_what_is_added_and_then_removed_leaves_the_file_as_it_was(text):
    config = ConfigText(text)
    count, ending = len(config.entries("forwarders")), "" if text.endswith("\n") else "\r\n"
    pairs = [
        (config.with_value("position", {"lat": 54.3}), lambda c: c.with_value("position", None)),
        *(
            (
                config.with_new_entry("forwarders", new),
                lambda c: c.without_entry("forwarders", count),
            )
            for new in ({"host": "::1", "port": 1}, LONG)
        ),
        *(
            (
                config.with_entry_changed(key, n, {"paused": True}),
                lambda c, key=key, n=n: c.with_entry_changed(key, n, {"paused": None}),
            )
            for key in ("udp_inputs", "forwarders")
            for n in range(len(config.entries(key)))
        ),
    ]
    for added, remove in pairs:
        assert is_only_inserted(text, added.text)
        assert remove(added).text.rstrip(ending) == text
        assert "\r\n" not in text or added.text.count("\r\n") >= text.count("\r\n")


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_changed_value_is_all_that_changes(save):
    config = ConfigText(save(BY_HAND))
    for edited, old, new in [
        (config.with_value("station_id", "quay"), "'pier #4'", "quay"),
        (config.with_value("dedup", {"ttl": 5}), "30s", "5"),
        (config.with_entry_changed("forwarders", 0, {"port": 7}), "+2345", "7"),
        (config.with_entry_changed("forwarders", 2, {"tags": True}), "tags: no", "tags: true"),
        (config.with_entry_changed("udp_inputs", 0, {"id": "a b"}), "roof", '"a b"'),
        (config.with_value("own_mmsi", "002320123"), "", ""),
    ]:
        assert edited.text == config.text.replace(old, new)


def test_a_removed_entry_leaves_its_comments():
    edited = ConfigText(BY_HAND).without_entry("forwarders", 0)
    kept = "    # The first.\n    # It's ours.\n      # Between two keys.\n        # Class A.\n\n"
    assert f"forwarders:  # Where it goes.\n{kept}    -   # A lone dash.\n" in edited.text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "forwarders:\n  - {port: 1}\n"),
        ("{}\n", "forwarders:\n  - {port: 1}\n"),
        ("# Mine.", "# Mine.\nforwarders:\n  - {port: 1}\n"),
        ("forwarders: []  # None.\na: 1\n", "forwarders:  # None.\n  - {port: 1}\na: 1\n"),
        ("forwarders: ~", "forwarders:\n  - {port: 1}\n"),
        ("forwarders: [{port: 2},]\n", "forwarders: [{port: 2}, {port: 1},]\n"),
        ("forwarders:\n-\n- port: 2\n", "forwarders:\n-\n- port: 2\n- {port: 1}\n"),
        ('{"debug": true}', '{"debug": true, forwarders: [{port: 1}]}'),
    ],
)
def test_a_new_entry_follows_the_style_of_its_list(before, after):
    assert ConfigText(before).with_new_entry("forwarders", {"port": 1}).text == after


@pytest.mark.parametrize(
    "text",
    [
        "forwarders: [{port",
        "- a list\n",
        "forwarders: a word\n",
        "forwarders: [a word]\n",
        "forwarders: []\n",
        "forwarders: [&one {port: 1}, *one]\n",
        "forwarders: &again [*again]\n",
    ],
)
def test_what_cannot_be_edited_exactly_is_refused(text):
    with pytest.raises(CannotEdit):
        ConfigText(text).with_entry_changed("forwarders", 0, {"port": 2})


@settings(max_examples=50)
@given(st.text())
@example("null")
@example("a: b # c")
@example("::1")
@example("\x85\u2028\ufeff\t")
@example("1.")
@example("word " * 2000)
def test_any_text_reaches_the_configs_reader_as_it_was_typed(typed):
    config = ConfigText("").with_value("a", typed).with_new_entry("b", {"c": [typed]})
    read = parse_document(config.text.encode(), ROOT).entries()
    assert read["a"].value == read["b"].items()[0].entries()["c"].items()[0].value == typed


WORDS = st.sampled_from(["x", "a b", "::", "no", "#", "-", "0660"]) | st.integers() | st.booleans()
VALUES = st.none() | WORDS | st.lists(WORDS, max_size=2)
KEYS = st.sampled_from(["id", "host", "port", "max_age", "filter", "greeting", "tags", "ttl"])
CHANGES = st.dictionaries(
    KEYS, VALUES | st.dictionaries(st.sampled_from(["types", "mmsi"]), VALUES), max_size=4
)


@settings(max_examples=50)
@given(st.sampled_from(FILES), st.data())
def test_any_edits_keep_the_comments_the_order_and_the_other_sections(text, data):
    config = first = ConfigText(text)
    for _ in range(3):
        count = len(config.entries("forwarders"))
        verb = data.draw(st.sampled_from(["add", "set", *["change", "remove"] * bool(count)]))
        index = data.draw(st.integers(0, max(0, count - 1)))
        if verb == "add":
            config = config.with_new_entry("forwarders", data.draw(CHANGES))
        elif verb == "set":
            config = config.with_value("dedup", data.draw(CHANGES))
        elif verb == "change":
            config = config.with_entry_changed("forwarders", index, data.draw(CHANGES))
        else:
            config = config.without_entry("forwarders", index)
    assert comments(config.text) >= comments(text) - comments(" # there")
    assert list(config.values) == list(first.values)
    start = min(text.index("dedup:"), text.index("forwarders:"))
    assert config.text.startswith(text[: text.rindex("\n", 0, start)])
    inputs = text[text.index("udp_inputs:") : text.index("forwarders:")]
    assert inputs.rstrip(" ") in config.text

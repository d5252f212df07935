"""Several hubs' archives as one."""

from hypothesis import given
from hypothesis import strategies as st

from aismixer.core.engine import Sender
from aismixer.storage.merging import SAME_WITHIN, merged

PIER, MOLE = Sender("udpsec:pier", "pier"), Sender("udpsec:mole", "mole")


def archive(*rows):
    return [(time, 0, sender, text, True) for time, sender, text in rows]


def test_one_reception_in_two_archives_is_given_once_and_others_are_kept():
    a = archive((0, PIER, "x"), (1000, PIER, "x"), (2000, PIER, "y"))
    b = archive((3, MOLE, "x"), (1004, PIER, "x"), (2000 + SAME_WITHIN, PIER, "y"))
    assert list(merged([a, b])) == [a[0], b[0], a[1], a[2], b[2]]


@given(
    st.lists(st.tuples(st.integers(0, 20_000), st.sampled_from(["a", "b", "ab"])), max_size=60),
    st.integers(-500, 500),
)
def test_whichever_hubs_had_each_reception_the_merge_has_it_once(steps, skew):
    rows, time = {"a": [], "b": []}, 0
    for number, (gap, hubs) in enumerate(steps):
        time += gap
        for hub in hubs:
            rows[hub].append((time + skew * (hub == "b"), PIER, str(number)))
    found = list(merged([archive(*each) for each in rows.values()]))
    assert sorted(int(each[3]) for each in found) == list(range(len(steps)))
    assert [each[0] for each in found] == sorted(each[0] for each in found)


def test_a_message_that_is_repeated_for_ever_is_given_as_often_as_it_was_heard():
    a, b = (archive(*((n * 7000 + skew, PIER, "x") for n in range(50))) for skew in (0, 40))
    assert list(merged([a, b])) == a

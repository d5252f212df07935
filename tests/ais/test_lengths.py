import pytest

from aismixer.ais.lengths import PAYLOAD_BITS, is_possible_length


def possible(message_type, bits):
    characters = -(-bits // 6)
    payload = chr(ord("0") + message_type).ljust(characters, "0")
    return is_possible_length(payload, 6 * characters - bits)


def test_every_type_of_the_standard_is_listed():
    assert list(PAYLOAD_BITS) == list(range(1, 28))


@pytest.mark.parametrize("message_type", PAYLOAD_BITS)
def test_a_type_allows_its_range_and_nothing_far_from_it(message_type):
    fewest, most = PAYLOAD_BITS[message_type]
    assert all(possible(message_type, bits) for bits in range(fewest, most + 1))
    assert not possible(message_type, fewest - 9)
    assert not possible(message_type, most + 81)


def test_static_data_may_be_wrong_by_a_byte():
    assert [bits for bits in range(6, 1100) if possible(5, bits)] == list(range(416, 433))


@pytest.mark.parametrize(("message_type", "bits"), [(21, 422), (27, 168)])
def test_padding_to_whole_slots_is_allowed(message_type, bits):
    assert possible(message_type, bits)


@pytest.mark.parametrize("payload", ["", "0", "L", "w" * 500, "~~", "é"])
def test_an_unknown_type_may_have_any_length(payload):
    assert is_possible_length(payload)


@pytest.mark.parametrize("message_type", [1, 2, 3, 4, 5, 9, 10, 11, 18, 19, 22, 23, 27])
def test_fixed_lengths_agree_with_pyais(message_type):
    pyais = pytest.importorskip("pyais")
    sentences = pyais.encode_dict({"type": message_type, "mmsi": 299000001, "dest_mmsi": 1})
    fields = [sentence.split(",") for sentence in sentences]
    bits = sum(6 * len(each[5]) for each in fields) - int(fields[-1][6][0])
    assert PAYLOAD_BITS[message_type] == (bits, bits)

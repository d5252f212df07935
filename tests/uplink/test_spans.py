import random

import pytest

from aismixer.uplink.spans import MAX_SPANS_A_STREAM, MAX_STREAMS, Span, Spans


def members(spans):
    return [(stream, number) for stream, first, end in spans for number in range(first, end)]


@pytest.mark.parametrize("seed", range(10))
def test_spans_behave_as_a_set(seed):
    rng, spans, model = random.Random(seed), Spans(), set()
    for _ in range(200):
        first = rng.randrange(60)
        span = Span(rng.randrange(2), first, first + rng.randrange(8))
        given, before, twin = set(members([span])), sorted(model), spans.copy()
        assert members(spans.missing(span)) == sorted(given - model)
        assert spans.count_missing(span) == len(given - model)
        if rng.random() < 0.6:
            spans.add(span)
            model |= given
        else:
            assert sorted(members(spans.remove(span))) == sorted(given & model)
            model -= given
        assert sorted(members(spans)) == sorted(model)
        assert len(spans) == sum((stream, n - 1) not in model for stream, n in model)
        assert sorted(members(twin)) == before


def test_a_full_stream_forgets_the_span_that_was_added_to_longest_ago():
    spans = Spans()
    for step in range(MAX_SPANS_A_STREAM + 10):
        spans.add(Span(1, step, step + 1))  # The front of a backfill.
        spans = Spans(spans) if step == MAX_SPANS_A_STREAM else spans  # As a restart does.
        spans.add(Span(1, 1000 + 2 * step, 1001 + 2 * step))
    assert len(spans) == MAX_SPANS_A_STREAM
    assert spans.missing(Span(1, 0, 1022)) == [Span(1, MAX_SPANS_A_STREAM + 10, 1022)]


def test_a_full_set_forgets_the_stream_that_was_added_to_longest_ago():
    spans = Spans(Span(stream, 0, 1) for stream in [*range(MAX_STREAMS), 0, MAX_STREAMS])
    assert {span.stream for span in spans} == set(range(MAX_STREAMS + 1)) - {1}


def test_removing_keeps_to_the_bound():
    spans = Spans([Span(1, 0, 10_000)])
    for number in range(1, 2 * MAX_SPANS_A_STREAM + 20, 2):
        spans.remove(Span(1, number, number + 1))
    assert len(spans) == MAX_SPANS_A_STREAM

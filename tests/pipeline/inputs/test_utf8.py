import itertools

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tarazu.pipeline.inputs.utf8 import is_utf8

# Each end of every range that table 3-7 of the Unicode Standard names.
EDGES = bytes.fromhex("007f808f909fa0bfc0c1c2dfe0e1ecedeeeff0f1f3f4f5ff")


def obviously_utf8(strings):
    return all(text.decode(errors="ignore").encode() == text for text in strings)


def checked(strings, skip=0):
    return is_utf8(pa.array(strings, pa.binary()).view(pa.string()).slice(skip))


def test_every_short_sequence_of_edge_bytes():
    short = [bytes(run) for n in range(4) for run in itertools.product(EDGES, repeat=n)]
    short += [bytes([lead, byte, 0x80, 0xBF]) for lead in EDGES for byte in EDGES]
    for text in short:
        assert checked([text]) == obviously_utf8([text]), text


@given(st.text(), st.data())
def test_text_that_is_cut_or_spoiled_anywhere(text, data):
    whole = bytearray(("کتاب" * 20 + text).encode(errors="replace"))
    places = st.integers(0, len(whole) - 1)
    for at in data.draw(st.lists(places, max_size=1)):
        whole[at] = data.draw(st.sampled_from(EDGES))
    cuts = [0, *sorted(data.draw(st.lists(places, max_size=2))), len(whole)]
    strings = [bytes(whole[start:end]) for start, end in itertools.pairwise(cuts)]
    assert checked([b"\xff", *strings], skip=1) == obviously_utf8(strings)

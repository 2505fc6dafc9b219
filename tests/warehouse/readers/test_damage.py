"""Damaged files must give an ArrayhouseError or a right result, and never anything else."""

import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers.gene_sets import read_gene_sets
from arrayhouse.warehouse.readers.genes import read_genes
from arrayhouse.warehouse.readers.matrices import read_matrices
from arrayhouse.warehouse.readers.probes import read_probe_map
from arrayhouse.warehouse.readers.samples import read_sample_sheet
from tests.warehouse.readers import examples
from tests.warehouse.readers.examples import assert_is_the_example, read, refused
from tests.warehouse.readers.test_annotation import SAME_MAP, SAME_SETS
from tests.warehouse.readers.test_samples import SAME_SHEET, SDRF

thorough = settings(max_examples=100)

MATRICES = [*examples.BY_FORMAT.values(), examples.DATA_SET]
SELF_CHECKING = [examples.SERIES_MATRIX, examples.FAMILY, examples.DATA_SET]
TEXTS = [
    *MATRICES,
    *SAME_MAP.values(),
    *SAME_SETS.values(),
    *SAME_SHEET.values(),
    *(SDRF, "3 2 1\n# a b\n0 1 0\n", "#numeric\n#a\n1 2\n", "chr1\t0\t5\tp1\tgneg\n"),
]
PIECES = [b"", b"\xff", b"\0", *(piece.encode() for piece in '\t\n\r ,;"#!^=9.-xé²')]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 3, 20, 999]), st.sampled_from(PIECES)),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "input"


def edited(content, edits):
    for place, length, piece in edits:
        at = int(place * len(content))
        content = content[:at] + piece + content[at + length :]
    return content


@thorough
@given(st.sampled_from(TEXTS), EDITS, st.sampled_from(["wide", "transposed", "long"]))
def test_any_damage_to_any_text_is_read_or_refused_in_one_line(path, text, edits, layout):
    path.write_bytes(edited(text.encode(), edits))
    messages = []
    for reader in (
        lambda path: read_matrices([path], layout=layout),
        *(read_sample_sheet, read_probe_map, read_genes, read_gene_sets),
    ):
        try:
            reader(path)
        except ArrayhouseError as error:
            messages.append(str(error))
    assert all(str(path) in message and message.endswith(".") for message in messages)


@thorough
@given(st.sampled_from(MATRICES), EDITS)
def test_damage_to_a_compressed_file_never_changes_the_result(path, text, edits):
    content = gzip.compress(text.encode(), mtime=0)
    path.write_bytes(content[:2] + edited(content[2:], edits))
    with suppress(ArrayhouseError):
        assert_is_the_example(read(path))


@thorough
@given(st.sampled_from(SELF_CHECKING), st.floats(0, 1))
def test_a_geo_file_cut_anywhere_is_refused_or_whole(path, text, place):
    path.write_text(text[: int(place * len(text))])
    with suppress(ArrayhouseError):
        assert_is_the_example(read(path))


@thorough
@given(
    st.sampled_from(MATRICES),
    st.sampled_from(["1.5", "-2.25", "1300.5", "0.125"]),
    st.from_regex(r"[0-9]?[g-m]{1,5}[0-9]?", fullmatch=True),
)
def test_a_word_in_place_of_any_value_is_refused(path, text, value, word):
    path.write_text(text.replace(f"\t{value}", f"\t{word}"))
    with refused(f"line [0-9]+: '{word}'"):
        read(path)


@thorough
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_any_number_round_trips_with_either_decimal_mark(path, numbers):
    text = "id;a\n" + "".join(f"p{n};{number!r}\n" for n, number in enumerate(numbers))
    for content in (text, text.replace(".", ",")):
        path.write_text(content)
        np.testing.assert_array_equal(read(path).values[:, 0], numbers)

"""The rules of equivalence. test_conform_real.py decodes chunks as well."""

import json

import pytest

from chunkmark.conformance import cases, equivalence, metadata
from chunkmark.errors import InputError


def store(folder, case_id, files=(), **changes):
    case = cases.parse(case_id)
    name = "zarr.json" if case.format == 3 else ".zarray"
    for key, content in {name: json.dumps(metadata.document(case) | changes), **dict(files)}.items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_text(content)
    return equivalence.nodes(folder)


@pytest.mark.parametrize(
    ("case", "changes"),
    [
        ("v3-float32-1d-fill_nan", {"fill_value": "0x7fc00000"}),
        ("v3-float16-1d-fill_value", {"fill_value": -2.5001}),
        ("v3-complex64-1d", {"fill_value": [0, "0x00000000"]}),
        ("v3-uint8-1d", {"codecs": ["bytes"], "chunk_key_encoding": {"name": "default"}}),
        ("v3-int32-1d", {"attributes": {}, "dimension_names": [None], "storage_transformers": []}),
        ("v2-uint8-1d", {"dtype": "<u1", "filters": [], "files": {".zattrs": "{}"}}),
        ("v2-uint8-1d-zstd", {"compressor": {"id": "zstd", "level": 3, "checksum": False}}),
    ],
)
def test_another_spelling_is_no_difference(tmp_path, case, changes):
    assert (
        equivalence.in_metadata(store(tmp_path / "a", case), store(tmp_path / "b", case, **changes)) is None
    )


@pytest.mark.parametrize(
    ("case", "changes", "found"),
    [
        (
            "v3-float32-1d",
            {"fill_value": -0.0},
            'zarr.json/fill_value: the first has "0.0", the second "-0.0"',
        ),
        ("v3-float32-1d-fill_nan", {"fill_value": "0x7fc00001"}, "zarr.json/fill_value"),
        ("v3-int32-1d-big", {"codecs": metadata.document(cases.parse("v3-int32-1d"))["codecs"]}, "endian"),
        ("v3-int32-1d", {"dimension_names": ["x"]}, "zarr.json/dimension_names/0"),
        ("v2-int32-2d", {"order": "F"}, '.zarray/order: the first has "C", the second "F"'),
        ("v2-int32-1d", {"files": {".zattrs": '{"a": 1}'}}, ".zarray/attributes/a: the first has nothing"),
        ("v2-int32-1d", {"files": {"x/.zgroup": '{"zarr_format": 2}'}}, "x/.zgroup: only the second has it"),
    ],
)
def test_another_meaning_is_a_difference(tmp_path, case, changes, found):
    assert found in equivalence.in_metadata(
        store(tmp_path / "a", case), store(tmp_path / "b", case, **changes)
    )


def test_only_chunks_with_other_bytes_are_decoded(tmp_path):
    shared = {"c/0/0": "same", "c/9/9": "beyond the shape", "c/notes.txt": "no chunk"}
    nodes = store(tmp_path / "a", "v3-int32-2d-ragged", {**shared, "c/1/0": "one", "c/2/1": "alone"})
    store(tmp_path / "b", "v3-int32-2d-ragged", {"c/0/0": "same", "c/1/0": "two"})
    found = equivalence.unequal_chunks(nodes["zarr.json"], tmp_path / "a", tmp_path / "b")
    assert list(found) == [[(10, 20, 1), (0, 14, 1)], [(20, 25, 1), (14, 21, 1)]]


@pytest.mark.parametrize(
    ("text", "message"), [(None, "is no Zarr store"), ("{", "no valid"), ("[]", "no valid")]
)
def test_what_is_no_store_is_refused(tmp_path, text, message):
    if text:
        (tmp_path / "zarr.json").write_text(text)
    with pytest.raises(InputError, match=message):
        equivalence.nodes(tmp_path)

import hashlib
import os
import stat
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of, from_bytes, model_file
from tests.samples import CREDAL_KINDS, mixed_stream

HEADER = len(model_file.SIGNATURE) + 2


@pytest.fixture(scope="module", params=CREDAL_KINDS)
def model(request):
    model = class_of(request.param)(s=2, nominal_attributes={"tremor": ("yes", "no")})
    model.learn_many(*mixed_stream(12))
    return model


def sealed(content):
    return content + hashlib.sha256(content).digest()


def test_settings_and_label_types_survive(tmp_path):
    model = sc.NaiveCredalClassifier(2, [1, "1", 2.5, False], {7: [1, "b"]}, warm_up=3)
    model.learn_one({7: "b", "x": 1.5}, False)
    model.save(tmp_path / "model")
    loaded = sc.load(tmp_path / "model")
    assert repr(loaded._get_params()) == repr(model._get_params())
    assert loaded.predict_one({7: "b"}) is False
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o600


def test_every_truncation_and_altered_byte_is_refused(model):
    data = model.to_bytes()
    for i in range(len(data)):
        for damaged in (data[:i], data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :]):
            with pytest.raises(sc.InputError, match="model file"):
                from_bytes(damaged)


def test_a_later_format_is_named(model):
    data = model.to_bytes()
    with pytest.raises(sc.InputError, match="format 99"):
        from_bytes(sealed(model_file.SIGNATURE + b"\0c" + data[HEADER:-32]))


@given(st.binary(max_size=200), st.booleans())
def test_arbitrary_bytes_are_refused(model, data, with_checksum):
    header = model.to_bytes()[:HEADER]
    with pytest.raises(sc.InputError):
        from_bytes(sealed(header + zlib.compress(data)) if with_checksum else data)


def test_a_forged_body_is_refused_or_gives_a_working_model(model):
    data = model.to_bytes()
    body, refused = zlib.decompress(data[HEADER:-32]), 0
    for i in range(len(body)):
        forged = body[:i] + bytes([(body[i] + 37 * i + 1) % 256]) + body[i + 1 :]
        try:
            loaded = from_bytes(sealed(data[:HEADER] + zlib.compress(forged)))
        except sc.InputError:
            refused += 1
        else:
            loaded.rediscretize()
            assert sum(loaded.predict_proba_one({"age": 70}).values()) == pytest.approx(1)
    assert refused > len(body) / 2


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_label_that_would_not_come_back_is_refused():
    model = sc.NaiveCredalClassifier()
    model.learn_one({}, ("a", "pair"))
    with pytest.raises(sc.InputError, match="not tuple"):
        model.to_bytes()

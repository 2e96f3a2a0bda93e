"""The arguments of __dlpack__, as the Python host judges them. These start no process."""

import enum
import importlib

import pytest
from command import Tensorvet

CPU, CUDA, ROCM, VULKAN = 1, 2, 10, 7


@pytest.fixture
def host(monkeypatch):
    monkeypatch.syspath_prepend(Tensorvet.root / "harness" / "python" / "host")
    return importlib.import_module("tensorvet_request")


@pytest.mark.parametrize(
    ("device", "allowed"),
    [
        (CPU, [None]),
        (CUDA, [None, -1, 1, 2, 3]),
        (ROCM, [None, -1, 0, 3]),
        (VULKAN, [None, -2, -1, 0, 1, 2, 3, "queue"]),
    ],
)
def test_streams(host, device, allowed):
    streams = [None, -2, -1, 0, 1, 2, 3, "queue"]
    assert [stream for stream in streams if host.allows_stream(device, stream)] == allowed


def test_pairs(host):
    device = enum.Enum("Device", {"CUDA": 2}).CUDA
    assert [host.pair_of(pair) for pair in ((1, 3), (device, 1))] == [(1, 3), (2, 1)]
    for other in ([1, 3], (1,), (1, None), (True, 0), "cpu", 1):
        assert host.pair_of(other) is None


def cause(host, refusal_of, **keywords):
    found = host.explain(keywords, refusal_of(keywords), refusal_of, (CPU, 0))
    return found and (found[0].decode(), found[2])


def test_a_keyword_is_lacked_only_if_no_value_of_it_is_taken(host):
    def lacks(keywords):
        return TypeError if "dl_device" in keywords else None

    def mislabels(keywords):
        return TypeError if keywords.get("dl_device", (CPU, 0)) != (CPU, 0) else None

    assert cause(host, lacks, dl_device=(CUDA, 0), copy=True) == ("lacks-keyword", {})
    assert cause(host, mislabels, dl_device=(CUDA, 0)) is None


def test_a_lacking_stream_is_told_from_the_refusal_behind_it(host):
    def refuses(keywords):
        return TypeError if "stream" in keywords else BufferError

    assert cause(host, refuses, stream=7) == ("lacks-stream-values", {"stream": None})
    assert cause(host, refuses, stream=None, copy=None) == ("lacks-stream", {"copy": None})
    assert cause(host, refuses, copy=None) is None


def test_none_is_blamed_on_its_keyword(host):
    def refuses(keywords):
        return ValueError if keywords.get("copy", True) is None else None

    assert cause(host, refuses, stream=None, copy=None) == ("refuses-none", {"stream": None})


def test_only_a_type_error_says_that_a_keyword_is_lacking(host):
    def refuses(keywords):
        return NotImplementedError if keywords.get("max_version") else None

    assert cause(host, refuses, max_version=(1, 3)) == ("refuses-keyword", {})

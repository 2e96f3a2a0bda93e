"""A test that goes through a long list of faults or variants may be `slow` for most of them."""

import pytest


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "one_in(n): all of a test's parameters but each nth are slow"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        share = item.get_closest_marker("one_in")
        if share and max(item.callspec.indices.values()) % share.args[0]:
            item.add_marker(pytest.mark.slow)

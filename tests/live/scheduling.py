# SPDX-License-Identifier: GPL-2.0
"""Which tests may run side by side under pytest-xdist, and which start first.

A lane is a run of tests on one worker. Each file is a lane, unless `lane` names another:

processes   tests that start floods of processes, and those that must notice every process
uprobes     traces of a COMMAND with uprobes, whose definitions share one list in tracefs
browser     whatever needs Chromium, so that it starts once
"""
import fcntl

import pytest

# The longest come first, so that none is left to run on its own at the end.
FIRST = ["processes", "uprobes", "browser", "test_crowds", "test_shortages", "test_symbols_files",
         "test_storm"]


def pytest_configure(config):
    config.addinivalue_line("markers", "lane(name): never runs beside another of this name")
    config.addinivalue_line("markers", "alone: runs last, beside no other test")


def lane_of(item):
    if item.get_closest_marker("alone"):
        return "alone"
    if marker := item.get_closest_marker("lane"):
        return marker.args[0]
    return "browser" if "chromium" in item.fixturenames else item.path.stem


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    def rank(item):
        lane = lane_of(item)
        return lane == "alone", (FIRST + [lane]).index(lane)

    if not hasattr(config, "workerinput"):
        yield
        return
    for item in items:
        item.add_marker(pytest.mark.xdist_group(lane_of(item)))
    yield
    items.sort(key=rank)


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    if not hasattr(request.config, "workerinput"):
        yield
        return
    # Each worker's folder is inside that of the run.
    with open(tmp_path_factory.getbasetemp().parent / "turn", "a") as lock:
        is_alone = request.node.get_closest_marker("alone")
        fcntl.flock(lock, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield

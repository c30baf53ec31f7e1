# SPDX-License-Identifier: GPL-2.0
"""Two guests and a Prometheus, which all the tests share."""
import contextlib

import pytest

pytest.register_assert_rewrite("fleet", "harness")
from fleet import Guest, Prometheus, make_credentials  # noqa: E402


@pytest.fixture(scope="session")
def credentials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guests")
    make_credentials(folder)
    return folder


@pytest.fixture(scope="session")
def guests(credentials):
    """They share a kernel and little else. The second's last CPU lacks BRBE."""
    machines = {300: [], 500: ["--boot=el1", "--records=32", "--last-cpu-records=0"]}
    with contextlib.ExitStack() as running:
        started = [running.enter_context(contextlib.closing(Guest(credentials, closed, *options)))
                   for closed, options in machines.items()]
        for guest in started:
            guest.wait_until_idle()
        yield started


@pytest.fixture(scope="session")
def prometheus(credentials, guests, tmp_path_factory):
    with contextlib.closing(
            Prometheus(credentials, tmp_path_factory.mktemp("prometheus"), guests)) as server:
        yield server

# SPDX-License-Identifier: GPL-2.0
"""Real replies of every route, against /api/v1/openapi.json."""
import re
from pathlib import Path

import jsonschema
import perfdata as pd
import pytest
from api import Api, exposing, validate
from harness import SEEK, wait_until

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/udp-drops.data"
VALUES = {"limit": "3", "group": "1", "sort": "cycles", "window": "1m", "baseline": "2m",
          "path": "0123456789abcdef", "format": "text", "binary": "vmlinux"}


@pytest.fixture
def live(serve, workload, tmp_path):
    config = tmp_path / "brbed.conf"
    config.write_text(f"[server]\nexpose = addresses, processes\n"
                      f"[trigger t]\non = {SEEK}\nwhere = pid == {workload.pid}\nby = offset\n"
                      "[trigger absent]\non = nfs9:lookup\n")
    api = Api(serve("-c", config))
    workload.seek(offset=1, times=3)
    workload.seek(offset=2)
    wait_until(lambda: api.get("/api/v1/triggers/t")["hits"]["captured"] == 4, "the hits")
    return api


def test_every_route_of_a_live_daemon(live):
    for route in live.document["paths"]:
        for name in ("t", "absent"):
            live.get(route.format(name=name))
    assert live.answered == set(live.document["paths"])
    assert live.get("/api/v1/triggers/t/diff")["appeared"]
    assert live.get("/api/v1/triggers/t/snapshots")["snapshots"]
    live.get("/api/v1/triggers/t/export?format=pprof")
    live.get("/api/v1/triggers/nobody/diff", 404)


def test_each_route_takes_the_parameters_that_it_lists_and_no_others(live):
    for route in live.document["paths"]:
        url, listed = route.format(name="t"), live.parameters_of(route)
        for key, value in VALUES.items() if listed else ():
            live.get(f"{url}?{key}={value}", 200 if key in listed else 400)


def test_the_document_is_sound_and_the_check_is_strict(live):
    for schema in live.document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    for reference in re.findall(r'"\$ref": "(.*?)"', live.daemon.text("/api/v1/openapi.json")):
        assert live.follow({"$ref": reference})

    trigger = live.get("/api/v1/triggers/t")
    trigger["paths"][0]["surprise"] = 1
    with pytest.raises(jsonschema.ValidationError, match="surprise"):
        validate(live.document, trigger, {"$ref": "#/components/schemas/Trigger"})


@pytest.mark.parametrize("recording", [
    EXAMPLE, *(pytest.param(pd.PUBLIC / name, marks=pd.needs_public)
               for name in ("perf.data.branch-4.14", "perf.data.branch_stack_spec"))],
    ids=lambda path: path.name)
def test_branches_of_a_recording(serve, recording, tmp_path):
    api = Api(serve("--recording", recording, *exposing("addresses, processes", tmp_path)))
    for trigger in api.get("/api/v1/triggers?limit=0")["triggers"]:
        url = f"/api/v1/triggers/{trigger['name']}"
        assert trigger["edges"] and api.get(f"{url}/snapshots")["snapshots"][0]["branches"]
        for route in ("?window=1m", "/timeline", "/diff"):
            assert "a recording is served as a whole" in api.get(url + route, 422)["detail"]
    assert "history_seconds" not in api.get("/api/v1/status")

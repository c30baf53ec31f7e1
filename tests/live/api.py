# SPDX-License-Identifier: GPL-2.0
"""For the tests of HTTP: replies held to the OpenAPI document, series, and configurations."""
import json
import re
import subprocess
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import jsonschema


def closed(node):
    """The document lets later versions add members. A test must not."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    more = {"additionalProperties": False} if "properties" in node else {}
    return {**more, **{key: closed(value) for key, value in node.items()}}


def validate(document, value, schema):
    root = {**schema, "components": closed(document["components"])}
    jsonschema.Draft202012Validator(root).validate(value)


def no_doubles(pairs):
    assert len(dict(pairs)) == len(pairs), f"a member stands twice in {pairs}"
    return dict(pairs)


class Api:
    """Asks a daemon, and checks the route, the parameters and the reply of each request."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.document = daemon.json("/api/v1/openapi.json")
        self.answered = set()

    def follow(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self.document["components"][kind][name]

    def route_of(self, url):
        route, = (route for route in self.document["paths"]
                  if re.fullmatch(route.replace("{name}", "[^/]+"), urlsplit(url).path))
        return route

    def parameters_of(self, route):
        listed = map(self.follow, self.document["paths"][route]["get"].get("parameters", []))
        return {parameter["name"] for parameter in listed if parameter["in"] == "query"}

    def get(self, url, status=200):
        route = self.route_of(url)
        with self.daemon.request(url) as reply:
            body, kind = reply.read(), reply.headers.get_content_type()
        assert reply.status == status, body
        responses = self.document["paths"][route]["get"]["responses"]
        content = self.follow(responses.get(str(status), responses["default"]))["content"][kind]
        if status == 200:
            assert set(parse_qs(urlsplit(url).query)) <= self.parameters_of(route)
            self.answered.add(route)
        if not kind.endswith("json"):
            return body
        value = json.loads(body.decode(), object_pairs_hook=no_doubles)
        validate(self.document, value, content["schema"])
        return value


def exposing(words, folder):
    """The arguments for a configuration that sets only `expose`."""
    config = folder / "expose.conf"
    config.write_text(f"[server]\nexpose = {words}\n")
    return "-c", config


def protected(folder, token_text):
    """Writes the files cert, key and token, and returns a configuration that names them."""
    cert, key, token, config = (folder / name for name in ("cert", "key", "token", "tls.conf"))
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=t",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
                   check=True, capture_output=True)
    token.write_text(token_text)
    config.write_text(f"[server]\ntls_cert = {cert}\ntls_key = {key}\ntoken_file = {token}\n")
    return config


def path_series(daemon):
    return {labels: int(count) for labels, count in
            re.findall(r"^brbed_path_hits_total{(.*)} (\d+)$", daemon.text("/metrics"), re.M)}


def memory_of(daemon, field):
    """VmRSS or VmHWM of the process that serves, in MiB."""
    with open(f"/proc/{daemon.worker}/status") as status:
        return int(re.search(rf"{field}:\s+(\d+)", status.read())[1]) / 1024


def seconds_of(text):
    return datetime.fromisoformat(text).timestamp()

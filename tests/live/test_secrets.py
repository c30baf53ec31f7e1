# SPDX-License-Identifier: GPL-2.0
"""Tokens and filters: no mistake opens the daemon, or gives one away."""
import socket
import threading

import pytest
from harness import SEEK

BEARER = {"Authorization": "Bearer s3cret"}


@pytest.fixture
def config(tmp_path):
    return tmp_path / "brbed.conf"


@pytest.mark.parametrize("lines, message", [
    ("token_file =", "token_file: is empty"), ('token_file = ""', "token_file: is empty"),
    ("token_file = ' '", "token_file: is empty"), ("token_file = # later", "token_file: is empty"),
    ("tls_cert =\ntls_key =", "tls_cert: is empty"), ("listen = :0", "has an empty host"),
    ("listen = []:0", "has an empty host")])
def test_an_empty_value_never_lifts_a_protection(brbed, config, lines, message):
    config.write_text(f"[server]\n{lines}\n[trigger t]\non = {SEEK}\n")
    assert message in brbed("serve", "-c", config, "--listen=127.0.0.1:0", status=2).stderr


def with_token(config, encoding="utf-8", text="s3cret\r\n"):
    token = config.parent / "token"
    token.write_bytes(text.encode(encoding))
    config.write_text(f"[server]\ntoken_file = {token}\n[trigger t]\non = {SEEK}\n")
    return config


def test_a_token_with_a_byte_order_mark_works(serve, config):
    daemon = serve("-c", with_token(config, "utf-8-sig"))
    assert [daemon.request("/metrics", headers=sent).status for sent in ({}, BEARER)] == [401, 200]


@pytest.mark.parametrize("encoding, text, message", [
    ("utf-16", "s3cret", "as UTF-16 does"), ("utf-16-le", "s3cret", "as UTF-16 does"),
    ("utf-16-be", "s3cret", "as UTF-16 does"), ("utf-8-sig", "", "must hold some text")])
def test_a_token_that_cannot_be_meant_is_refused(privileged, brbed, config, encoding, text,
                                                 message):
    result = brbed("serve", "-c", with_token(config, encoding, text), "--listen=127.0.0.1:0",
                   status=1)
    assert f"token_file: {config.parent}/token" in result.stderr and message in result.stderr


def test_a_refused_reload_never_serves_without_the_token(serve, config):
    daemon = serve("-c", with_token(config))
    config.write_text("[trigger t]\non = fexit:no_such_function_anywhere\n")
    statuses, done = [], threading.Event()

    def ask():
        while not done.is_set():
            with daemon.request("/metrics") as reply:
                statuses.append(reply.status)
    asker = threading.Thread(target=ask)
    asker.start()
    answers = [daemon.reload() for _ in range(5)]
    done.set()
    asker.join()
    assert all("refused" in answer for answer in answers) and set(statuses) == {401}
    assert daemon.request("/metrics", headers=BEARER).status == 200


@pytest.mark.parametrize("where", [
    "uid == zq7731", "cgroup == /zq7731", "fd == 7731773177317731", "fd == 7731zq", "zq7731 == 1"])
def test_a_triggers_error_does_not_quote_its_filter(serve, config, where):
    config.write_text(f"[trigger t]\non = {SEEK}\nwhere = {where}\n[trigger u]\non = {SEEK}\n")
    daemon = serve("-c", config)
    assert where.split(" == ")[where.startswith(("uid", "cgroup", "fd"))] in daemon.log()
    for route in ("status", "triggers", "triggers/t/export"):
        reply = daemon.text(f"/api/v1/{route}")
        assert "the filter cannot be used" in reply
        assert "zq" not in reply and "77317731" not in reply


def test_systemds_status_line_does_not_quote_a_filter(serve, config, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        config.write_text(f"[trigger t]\non = {SEEK}\n")
        daemon = serve("-c", config)
        config.write_text(f"[trigger t]\non = {SEEK}\nwhere = comm == 'payroll\n")
        assert "payroll" in daemon.reload()
        while b"refused" not in (status := systemd.recv(4096)):
            pass
    assert b"brbed.conf:3: where: " in status and b"payroll" not in status

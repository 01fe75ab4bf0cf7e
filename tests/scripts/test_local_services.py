"""The local servers. RabbitMQ's crash and wipe are part of the bus tests."""

import smtplib
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from pymongo import MongoClient, WriteConcern

from scripts.environment import ROOT
from scripts.local_services import HOST, Mailpit, MongoDB, running
from scripts.programs import ServiceError

pytestmark = [pytest.mark.services, pytest.mark.slow]


def count_after_insert(server):
    with MongoClient(server.url) as client:
        client.db.get_collection("c", write_concern=WriteConcern(j=True)).insert_one({})
        return client.db.c.count_documents({})


def test_mongo_keeps_its_port_and_data_until_it_is_wiped(tmp_path):
    with MongoDB(tmp_path) as server:
        counts = [count_after_insert(server)]
        for end in (server.stop, server.kill, server.wipe):
            end()
            assert server.pids == []
            server.start()
            counts.append(count_after_insert(server))
    assert counts == [1, 2, 3, 1]


def test_a_taken_port_is_not_mistaken_for_the_server_and_the_others_stop(tmp_path):
    mail, mongo = Mailpit(tmp_path / "mail"), MongoDB(tmp_path / "mongo")
    taken = socket.create_server((HOST, mongo.port))
    with taken, pytest.raises(ServiceError, match="is in use"), running(mail, mongo):
        pass
    assert mail.pids == []


def test_a_server_that_fails_shows_its_log(tmp_path):
    server = MongoDB(tmp_path)
    server.data.mkdir()
    (server.data / "storage.bson").write_text("damaged")
    with pytest.raises(ServiceError, match=r"(?s)MongoDB did not start; .*server.log ends:\n.+"), server:
        pass


def test_the_services_script_prints_settings_and_stops_on_a_signal(tmp_path):
    command = [sys.executable, "-m", "scripts.run_services", "--any-ports", "--data", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as script:
        try:
            urls = [urlsplit(script.stdout.readline().strip().partition("=")[2]) for _ in range(3)]
            assert [url.scheme for url in urls] == ["mongodb", "amqp", "smtp"]
            with smtplib.SMTP(HOST, urls[2].port, "localhost") as mail:
                assert mail.sendmail("a@example.com", "b@example.com", "Subject: hello\r\n\r\n") == {}
            assert "already run" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr
        finally:
            script.terminate()
    assert script.returncode == 0
    for url in urls:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((HOST, url.port))

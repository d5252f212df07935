"""Greetings and TLS against programs that we did not write. All of them stay on loopback."""

import os
import shutil
import subprocess

import pytest

from tests.support.ais import number_of, numbered
from tests.support.net import free_port, wait_for
from tests.support.process import Process
from tests.support.tls_server import Authority

GPSD = shutil.which("gpsd", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
WATCH = """greeting: '?WATCH={"enable":true,"nmea":true};'"""
SHIPS = [
    b"!AIVDM,1,1,,A,14M9Sp?P000f>w0O4Q`00001P000,0*2F\r\n",
    b"!AIVDM,1,1,,A,14M9SpOP000f>w0O4Q`00001P000,0*5F\r\n",
    b"!AIVDM,1,1,,A,14M9SpgP000f>w0O4Q`00001P000,0*77\r\n",
]
TLS = "host: localhost, tls: true, ca_file: ca.pem, greeting_file: token"


@pytest.fixture
def launch(tmp_path, cleanup):
    def run(*argv):
        process = Process(list(map(str, argv)), tmp_path / "peer.log")
        cleanup.callback(process.stop)
        return process

    return run


@pytest.mark.skipif(not GPSD, reason="needs gpsd")
def test_gpsd_gives_its_ais_once_it_is_greeted(mixer, launch, sink, sender):
    def config(keys):
        return f"""
            tcp_inputs: [{{id: gpsd, host: localhost, port: {port}, {keys}}}]
            forwarders: [{{host: 127.0.0.1, port: {out.port}, tags: false}}]
            """

    port, receiver_port, out, receiver = free_port(), free_port(), sink(), sender()
    launch(GPSD, "-N", "-n", "-b", "-S", port, f"udp://127.0.0.1:{receiver_port}")
    mixer.configure(config("")).start()
    assert WATCH in mixer.wait("tcp:gpsd", code="no_ais_from_source")["fix"]

    mixer.reload(config(WATCH))
    mixer.wait("tcp:gpsd", lambda row: row["drops"].get("not_ais", 0) >= 3)
    for line in SHIPS:
        receiver.sendto(line, ("127.0.0.1", receiver_port))
    assert out.wait(3) == SHIPS
    assert mixer.stats()["verdict"] == "ok"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_openssl_is_greeted_and_its_feed_is_read(mixer, write, sink, tmp_path, cleanup, version):
    port, out = free_port(), sink()
    write("secret\n", "token")
    certificate = Authority(tmp_path).issue()
    argv = ["openssl", "s_server", "-quiet", version, "-cert", certificate]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = cleanup.enter_context(
        subprocess.Popen([*argv, "-accept", f"127.0.0.1:{port}"], **pipes)
    )
    cleanup.callback(server.terminate)
    mixer.configure(f"""
        tcp_inputs: [{{id: feed, port: {port}, {TLS}}}]
        forwarders: [{{host: 127.0.0.1, port: {out.port}}}]
        """).start()
    mixer.wait("tcp:feed", state="quiet")
    assert server.stdout.readline() == b"secret\r\n"
    server.stdin.write(b"".join(map(numbered, range(1000))))
    server.stdin.flush()
    assert list(map(number_of, out.wait(1000))) == list(range(1000))


@pytest.mark.skipif(not shutil.which("socat"), reason="needs socat")
def test_socat_gets_the_greeting_and_then_every_message(mixer, write, launch, tmp_path):
    port, taken = free_port(), write("", "taken")
    write("secret\n", "token")
    options = f"bind=127.0.0.1,cert={Authority(tmp_path).issue()},verify=0"
    socat = launch("socat", "-u", f"OPENSSL-LISTEN:{port},{options}", f"OPEN:{taken}")
    mixer.configure(f"forwarders: [{{id: out, type: tcp, tags: no, port: {port}, {TLS}}}]").start()
    mixer.wait("tcp:out", state="idle")
    lines = list(map(numbered, range(1000)))
    mixer.deliver(*lines)
    assert mixer.wait("tcp:out", total=1000)["drops"] == {}
    assert mixer.process.stop() == 0
    wait_for(lambda: socat.poll() is not None)
    assert (socat.returncode, taken.read_bytes()) == (0, b"".join([b"secret\r\n", *lines]))

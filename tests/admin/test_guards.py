"""What a stranger, another site and a broken client get."""

import logging
import socket
import ssl
from contextlib import suppress
from ipaddress import ip_network

import pytest

from tests.admin.visitor import TLS

HOST = b"Host: 127.0.0.1\r\n"
FORM = b"application/x-www-form-urlencoded"
MARKUP = "<marquee>\"'x"


def routes_of(page):
    from aismixer.admin.routes import application

    parts = {"preset": "udp", "section": "station", "list": "forwarders", "index": 0}
    routes = application(page.site).router.routes()
    return [(route.method, route.resource.canonical.format(**parts)) for route in routes]


def read_to_end(sock):
    data = b""
    with suppress(ConnectionError, ssl.SSLError):
        while piece := sock.recv(65536):
            data += piece
    return data


def test_a_stranger_gets_only_the_sign_in_page_and_its_files(box):
    page = box("forwarders: [{host: 127.0.0.1, port: 9}]")
    stranger, open_paths = page.visitor(), set()
    stranger.cookie = page.owner.cookie[:-1]
    for method, path in routes_of(page):
        answer = stranger.ask(method, path, {} if method == "POST" else None)
        if (answer.status, answer.headers["Location"]) not in ((303, "/sign-in"), (401, None)):
            open_paths.add(path)
        assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
        assert answer.headers["Cache-Control"] == "no-store"
    assert open_paths == {"/sign-in", "/admin.css", "/admin.js"}


def test_no_form_is_taken_without_its_own_session_s_token(box):
    page = box("forwarders: [{host: 127.0.0.1, port: 9}]")
    before, other = page.text, page.visitor()
    other.sign_in()
    form = {**other.get("/config").values, "text": "{}", "action": "remove"}
    for method, path in routes_of(page):
        if path == "/updates/upload":  # It takes only a form that has a file.
            assert page.owner.post_file(path, b"x", form["token"]).headers["Location"] == "/"
        elif method == "POST" and path != "/sign-in":
            assert page.owner.ask("POST", path, form).headers["Location"] == "/"
    assert "earlier session" in page.owner.get("/").text
    page.owner.ask("POST", "/config", {**form, "token": None})
    assert page.owner.is_in
    assert page.text == before


def test_other_sites_and_other_names_are_refused(box):
    page = box(host_names=("station.example.net",))
    ours, own = f"https://127.0.0.1:{page.port}", socket.gethostname().partition(".")[0]
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    for method, headers, status in [
        ("POST", {"Origin": ours, "Sec-Fetch-Site": "same-origin"}, 400),
        ("POST", {"Origin": "https://example.net"}, 403),
        ("POST", {"Origin": "https://127.0.0.1:1"}, 403),
        ("POST", {"Origin": ours.replace("https", "http")}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", link, 403),
        ("GET", link, 200),
        ("GET", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "cors"}, 403),
        ("GET", {"Host": "example.net"}, 421),
        ("GET", {"Host": "127.0.0.1.example.net"}, 421),
        ("GET", {"Host": f"{own}.example.net"}, 421),
        ("GET", {"Host": "STATION.example.net.:8443"}, 200),
        ("GET", {"Host": f"{own}.local:8443"}, 200),
        ("GET", {"Host": "[::1]:8443"}, 200),
    ]:
        form = page.owner.get("/join").values if method == "POST" else None
        assert page.owner.ask(method, "/join", form, headers).status == status, headers


def test_allow_from_closes_the_connection_unanswered(box):
    page = box(allow_from=(ip_network("127.0.0.2"),))
    with page.connect() as sock:
        assert read_to_end(sock) == b""
    assert page.visitor("127.0.0.2").get("/").status == 200


def test_plain_http_is_sent_on_to_https_but_only_under_our_own_names(box):
    page, answers = box(), []
    for host in (b"127.0.0.1:8443", b"example.net"):
        with page.connect() as sock:
            sock.sendall(b"GET / HTTP/1.1\r\nHost: %b\r\n\r\n" % host)
            answers.append(read_to_end(sock))
    assert b"\r\nLocation: https://127.0.0.1:8443/\r\n" in answers[0]
    assert b"Location" not in answers[1]
    assert b"needs https://" in answers[1]


def posted(kind, body, more=b""):
    head = b"POST /sign-in HTTP/1.1\r\n%bContent-Type: %b\r\nContent-Length: %d\r\n%b\r\n"
    return head % (HOST, kind, len(body), more) + body


def test_nonsense_is_refused_with_no_traceback_and_no_line_in_the_log(box, caplog):
    page, form, parts = box(), FORM, b"multipart/form-data"
    caplog.set_level(logging.WARNING)
    for request in [
        b"\x00\xff\r\n\r\n",
        b"GET / HTTP/9.9\r\n\r\n",
        b"GET / HTTP/1.0\r\n\r\n",
        b"GET http://[/ HTTP/1.1\r\n" + HOST + b"\r\n",
        b"GET /%ff/../../config.yaml HTTP/1.1\r\n" + HOST + b"\r\n",
        b"GET /?step=%ff\xff HTTP/1.1\r\n" + HOST + b"Cookie: a,b=\xff; $x=1; =\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: \xff[:\r\n\r\n",
        b"GET / HTTP/1.1\r\n" + HOST + b"X: " + b"x" * 20000 + b"\r\n\r\n",
        b"TRACE / HTTP/1.1\r\n" + HOST + b"\r\n",
        b"POST /sign-in HTTP/1.1\r\n" + HOST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        posted(form, b"password=" + b"x" * 9000),
        posted(form, b"password=\xff"),
        posted(form, b"a=b", b"Expect: nothing\r\n"),
        posted(form + b"; charset=nothing", b"a=b"),
        posted(parts, b"--"),
        posted(parts + b"; boundary=a", b"--a\r\nno header\r\n\r\n\r\n--a--\r\n"),
        posted(parts + b"; boundary=a", b"--a\r\n\r\n"),
    ]:
        with TLS.wrap_socket(page.connect()) as sock:
            sock.sendall(request)
            status = read_to_end(sock)[9:12]
        assert status[:1] in (b"", b"3", b"4") or status == b"505", request[:200]
    with page.connect() as sock:
        sock.sendall(b"\x16" + bytes(100))
        read_to_end(sock)
    assert page.owner.is_in
    assert [each for each in caplog.messages if "wrong password" not in each] == []


def test_a_stranger_is_read_only_so_far_and_has_one_answer_a_connection(box, monkeypatch):
    from aiohttp import web

    from aismixer.admin.connection import ANONYMOUS_BYTES

    page, read, parse = box(), [], web.RequestHandler.data_received
    monkeypatch.setattr(
        web.RequestHandler, "data_received", lambda self, d: (read.append(len(d)), parse(self, d))
    )
    with TLS.wrap_socket(page.connect()) as sock:
        with suppress(OSError):
            sock.sendall((b"GET /admin.css HTTP/1.1\r\n" + HOST + b"\r\n") * 2000)
        assert read_to_end(sock).count(b" 200 OK") <= 1
    assert 0 < sum(read) <= ANONYMOUS_BYTES


def test_a_member_may_send_megabytes_but_no_more(box):
    from aismixer.admin.request_bodies import MAX_FORM

    owner = box().owner
    assert "not a backup" in owner.upload("/backups", bytes(MAX_FORM - 4096)).faults["backup"]
    answer = owner.upload("/backups", bytes(MAX_FORM))
    assert (answer.status, "too large" in answer.text) == (413, True)


def test_idle_clients_put_out_only_their_own_kind(box, cleanup):
    from aismixer.admin.server import MAX_CLIENTS

    page = box()
    slow = cleanup.enter_context(TLS.wrap_socket(page.connect()))
    idle = [cleanup.enter_context(page.connect("127.0.0.2")) for _ in range(2 * MAX_CLIENTS)]
    assert [read_to_end(sock) for sock in idle[: MAX_CLIENTS + 1]] == [b""] * (MAX_CLIENTS + 1)
    slow.sendall(b"GET /sign-in HTTP/1.1\r\n" + HOST + b"\r\n")
    assert b"200 OK" in read_to_end(slow)
    assert page.owner.is_in


@pytest.mark.parametrize(
    "said", [None, b"", b"GET / HT", posted(FORM, b"a=b")[:-1]], ids=["tcp", "tls", "head", "body"]
)
def test_a_stranger_who_stalls_is_put_out(box, monkeypatch, said):
    from aismixer.admin import server

    page = box()
    monkeypatch.setattr(server, "ANONYMOUS_TIME", 0.2)
    # On a busy machine, the time may be up before the handshake is done.
    with page.connect() as sock, suppress(ConnectionError, ssl.SSLError):
        if said is None:
            assert read_to_end(sock) == b""
        else:
            with TLS.wrap_socket(sock) as secured:
                secured.sendall(said)
                assert read_to_end(secured) == b""


def test_what_others_have_written_stays_text(box, monkeypatch):
    name = MARKUP.replace('"', '\\"')
    page = box(f"""
        # </textarea>{MARKUP}
        station_id: "{name}"
        uplink_inputs: [{{id: "{name}", listen_ip: 127.0.0.1, listen_port: 9}}]
        forwarders: [{{id: "{name}", host: 127.0.0.1, port: 9, format: "{name}"}}]
    """)
    monkeypatch.setattr(page.actions, "recent_log", lambda: [MARKUP])
    paths = ["/", "/live", "/forwarders/0", "/settings/station", "/config", "/log", "/doctor"]
    answers = [
        *map(page.owner.get, paths),
        page.owner.submit("/config"),
        page.owner.submit("/join", code=f"</textarea>{MARKUP}"),
        page.owner.submit("/add/udp", host=MARKUP),
        page.owner.submit("/stations", name=MARKUP, host="127.0.0.1"),
    ]
    for answer in answers:
        assert "&lt;marquee&gt;" in answer.html, answer.path
        assert "marquee" not in answer.tags, answer.path


def test_a_bug_in_a_page_is_logged_and_not_shown(box, monkeypatch, caplog):
    page = box()
    monkeypatch.setattr(page.actions, "recent_log", lambda: 1 / 0)
    answer = page.owner.get("/log")
    assert (answer.status, "ZeroDivisionError" in answer.html) == (500, False)
    assert "ZeroDivisionError" in caplog.text

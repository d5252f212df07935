"""Passwords, guesses and sessions."""

import hashlib
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from aismixer.admin import guesses, sessions
from aismixer.admin.guesses import Guesses
from aismixer.system import passwords
from tests.admin.visitor import PASSWORD, Visitor, quick_hash
from tests.support.net import free_port
from tests.support.process import aismixer

NEW = {"password": "battery staple", "again": "battery staple"}


def test_the_first_password_needs_the_code_which_works_once(box):
    page = box(has_password=False)
    code, visitor = page.actions.credentials().first_code, page.visitor()
    assert code not in visitor.get("/").html
    for number, form in enumerate([{"password": ""}, NEW, {**NEW, "code": ""}]):
        assert page.visitor(f"127.0.0.{number + 2}").ask("POST", "/sign-in", form).status == 403

    answer = visitor.submit("/sign-in", code="AAAA", password="short")
    assert answer.faults.keys() == {"code", "password"}
    assert answer.values["code"] == "AAAA"
    assert visitor.submit("/sign-in", NEW, code=code, again="other").faults.keys() == {"again"}
    assert page.actions.credentials().password_hash is None

    visitor.submit("/sign-in", NEW, code=code.lower().replace("-", " "))
    assert visitor.is_in
    stored = page.actions.credentials().password_hash
    assert stored.startswith("scrypt$32768$8$1$")
    assert page.visitor().ask("POST", "/sign-in", {**NEW, "code": code}).status == 403
    assert page.actions.credentials().password_hash == stored


def test_the_code_is_void_the_moment_that_a_password_is_set_elsewhere(box):
    page = box(has_password=False)
    code, visitor = page.actions.credentials().first_code, page.visitor()
    form = visitor.get("/sign-in")
    page.actions.set_password_hash(quick_hash())
    assert visitor.submit(form, NEW, code=code).status == 403
    assert visitor.sign_in().status == 303


def test_a_hash_is_salted_scrypt_and_accents_may_be_spelt_either_way():
    stored = passwords.hash_password("caf\u00e9 au lait")
    salt, digest = map(bytes.fromhex, stored.split("$")[4:])
    typed = "caf\u00e9 au lait".encode()
    assert digest == hashlib.scrypt(typed, salt=salt, n=32768, r=8, p=1, maxmem=1 << 26, dklen=32)
    assert any(salt)
    assert passwords.is_right("cafe\u0301 au lait", stored)


@pytest.mark.parametrize("cost", ["", "0", "3", "67108864"])
def test_a_damaged_hash_lets_nobody_in(cost):
    assert not passwords.is_right(PASSWORD, quick_hash().replace("$2$", f"${cost}$"))


def test_guesses_at_once_are_no_quicker_and_the_owner_waits_a_minute_at_most(box, clock):
    page = box()
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: page.visitor().sign_in("wrong"), range(12)))
    messages = [answer.faults["password"] for answer in answers]
    assert messages.count("That is not the right password.") == guesses.FREE_GUESSES
    assert "too many wrong tries" in page.visitor().sign_in().text
    assert page.visitor("127.0.0.2").sign_in().status == 303
    for _ in range(10):
        clock.advance(60)
        assert "not the right" in page.visitor().sign_in("wrong").text
    clock.advance(59)
    assert page.visitor().sign_in().status == 403
    clock.advance(1)
    assert page.visitor().sign_in().status == 303


def test_an_ipv6_network_is_one_guesser_but_for_an_address_that_has_signed_in():
    table = Guesses()
    table.note_right("2001:db8::aa")
    for number in range(guesses.FREE_GUESSES):
        table.note_guess(f"2001:db8::{number}:1", 0)
    assert table.wait_for("2001:db8::ffff:9", 0) > 0
    for other in ("2001:db8::aa", "2001:db8:0:1::1", "fe80::1%eth0", "192.0.2.1"):
        assert table.wait_for(other, 0) == 0


def test_a_crowd_is_slowed_together_and_does_not_shut_out_a_known_address():
    table = Guesses()
    table.note_right("192.0.2.200")
    for number in range(guesses.GUESSES_A_MINUTE):
        table.note_guess(f"192.0.2.{number}", 100)
    assert table.wait_for("192.0.2.100", 100) == 60
    assert table.wait_for("192.0.2.200", 100) == 0
    assert table.wait_for("192.0.2.100", 160) == 0


def test_the_cookie_is_for_this_box_alone_and_is_void_after_signing_out(box):
    page, other = box(), box(name="other/config.yaml")
    visitor = page.visitor()
    name, *attributes = visitor.sign_in().headers["Set-Cookie"].split("; ")
    assert name.startswith("__Host-")
    assert set(attributes) == {"HttpOnly", "Path=/", "SameSite=Strict", "Secure"}
    assert other.owner.cookie.partition("=")[0] != name.partition("=")[0]
    visitor.cookie = f'odd={{"a": 1}}; a,b=c; {name}; {other.owner.cookie}'
    assert visitor.ask("GET", "/live").status == 200
    visitor.cookie = name
    visitor.submit("/log", to="/sign-out")
    visitor.cookie = name
    assert not visitor.is_in


def test_a_session_ends_when_idle_though_its_page_refreshes_itself(box, clock):
    owner = box().owner
    clock.advance(sessions.IDLE_LIMIT - 1)
    assert owner.is_in
    clock.advance(1)
    assert not owner.is_in


def test_a_session_ends_when_old_though_it_is_used(box, clock):
    owner = box().owner
    for _ in range(35):
        clock.advance(sessions.LONGEST_LIFE / 36)
        assert owner.ask("GET", "/inputs/add").status == 200
    clock.advance(sessions.LONGEST_LIFE / 36)
    assert not owner.is_in


def test_changing_the_password_needs_the_old_one_and_signs_the_others_out(box):
    page = box()
    other = page.visitor()
    other.sign_in()
    answer = page.owner.submit("/password", old="wrong", password="short")
    assert answer.faults.keys() == {"old", "password"}
    assert other.is_in
    page.owner.submit("/password", NEW, old=PASSWORD)
    assert (page.owner.is_in, other.is_in) == (True, False)
    assert other.sign_in().status == 403


def test_the_command_logs_the_code_and_the_fingerprint_and_sets_a_password(box, write, start):
    port = free_port()
    config = write(f"admin: {{listen_port: {port}}}\nforwarders: [{{broken\n")
    process = start("admin", "--config", config, ready="the set-up page is at")
    shown = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", port)))
    assert hashlib.sha256(shown).hexdigest() in process.log
    visitor, code = Visitor(port), process.log.split("code is ")[1].split()[0]
    assert "Correct its text" in visitor.submit("/sign-in", NEW, code=code).text

    done = aismixer("admin", "--config", config, "--set-password", input=f"{PASSWORD}\n")
    assert done.returncode == 0
    assert Visitor(port).sign_in().status == 303
    assert not visitor.is_in
    assert process.stop() == 0
    assert "Traceback" not in process.log
    assert PASSWORD not in process.log

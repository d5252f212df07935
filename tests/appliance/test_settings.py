from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.appliance import settings, ssh_keys, system_files
from aismixer.config.faults import ConfigError

WIFI = "wifi_country = de\nwifi_name = Pier\n"


def read(text):
    return settings.read(text.encode(), "settings.txt")


@pytest.mark.parametrize(
    "text",
    [
        "hostname=pier-4",
        "\ufeff  HostName :\tPier-4.local \r\n\r\n",
        '# hostname = other\rhostname = "pier-4"\r',
        "hostname =\nhostname\xa0=\xa0pier-4\nhostname =\nwifi name =",
    ],
)
def test_spellings(text):
    assert read(text) == settings.Settings(hostname="pier-4")


@pytest.mark.parametrize(
    "typed, meant",
    [(p, p) for p in ("a #b: c=d", "0012345678", "$(id) \\n `x`", "'unclosed quote", "пристанище")]
    + [('"  spaces  "', "  spaces  "), ('""in quotes""', '"in quotes"')],
)
def test_a_password_is_taken_as_typed_and_then_removed(typed, meant):
    text = f"{WIFI}Wifi-Password: {typed}\n"
    assert read(text).wifi_password == meant
    cleaned = settings.without_secrets(text.encode(), "")
    assert cleaned.decode() == f"{WIFI}wifi_password = (stored)\n".replace("\n", "\r\n")


@pytest.mark.parametrize(
    "text, fault",
    [
        ("hostnme = a", ":1: unknown key 'hostnme'; did you mean 'hostname'?"),
        ("hostname = a\nhostname = b", ":2: hostname is given twice"),
        ("hostname = a;reboot", "letters, digits and hyphens"),
        ("hostname = localhost", "letters, digits and hyphens"),
        ("hostname = \u212aiel", "letters, digits and hyphens"),
        ("my secret", "must read 'key = value'"),
        ("wifi_name = Pier", "needs wifi_country"),
        ("wifi_password = top-secret", "needs wifi_name"),
        ("wifi_country = uk", "must be GB"),
        (f"wifi_name = {'я' * 17}", "at most 32 bytes"),
        ("wifi_name = “Pier”", "curly quotes"),
        (f"{WIFI}wifi_password = secret", ":3: wifi_password must be 8 to 63"),
        ("console_password = top\u200bsecret", "invisible character"),
        ("ethernet_address = 192.168.1.50", "such as 192.168.1.50/24"),
        ("ethernet_address = 192.168.1.0/24", "that one machine can have"),
        ("ethernet_address = 192.168.1.5/24\ngateway = 192.168.2.1", ":2: gateway must be"),
        ("ethernet_address = 192.168.1.5/24\ngateway = 192.168.1.1", "dns = 192.168.1.1"),
        ("dns = fe80::1%x", "without a %"),
        ("ntp_server = ntp://a", "no port and no scheme"),
        (f"dns = {'192.0.2.1 ' * 17}", "at most 16"),
        ('modems = 1234:5678"', "a USB id"),
    ],
)
def test_faults_name_the_cause_and_never_a_password(text, fault):
    with pytest.raises(ConfigError) as caught:
        read(text)
    assert fault in str(caught.value) and "secret" not in str(caught.value)


def test_system_files():
    files = system_files.render(
        read(
            f"{WIFI}ethernet_address = 192.0.2.5/255.255.255.0\nwifi_address = 198.51.100.5/24\n"
            "gateway = 192.0.2.1\ndns = 192.0.2.1, 2001:db8::1\nntp_server = a.example b.example\n"
            "modems = 12D1:1506"
        )
    )
    common = "[Network]\nDNS=192.0.2.1\nDNS=2001:db8::1\nDHCP=no\nAddress="
    assert files["eth0.conf"] == f"{common}192.0.2.5/24\n[Route]\nGateway=192.0.2.1\nMetric=100\n"
    assert files["wlan0.conf"] == f"{common}198.51.100.5/24\n"
    assert files["timesyncd.conf"] == "[Time]\nNTP=a.example b.example\n"
    assert '{idVendor}=="12d1", ATTRS{idProduct}=="1506"' in files["modems.rules"]
    assert "key_mgmt=NONE" in files["wpa_supplicant.conf"]


def test_a_wifi_name_stays_text():
    name = 'x" } #\\n$(id)ü'
    files = system_files.render(read(f"wifi_country = DE\nwifi_name = {name}"))
    assert f"  ssid={name.encode().hex()}\n" in files["wpa_supplicant.conf"]
    assert "$(id)" not in "".join(files.values())


@given(st.sampled_from(list(settings.Settings.keys())), st.text(max_size=40))
def test_no_value_crashes_or_reaches_a_file_as_syntax(key, value):
    with suppress(ConfigError):
        files = system_files.render(read(f"{key} = {value}"))
        del files["modems.rules"]
        assert not set("".join(files.values())) & set("\"'%$\\#;\r\0")


def test_ssh_keys_are_rebuilt(ssh_key):
    text = f"\ufeff# mine\r\n  {ssh_key}\tme@my  laptop\r\n\r\n{ssh_key} \x1b[2J"
    assert ssh_keys.read(text.encode(), "") == f"{ssh_key} me@my laptop\n{ssh_key}\n"
    assert ssh_keys.read(b"# nobody\n", "") == ""


@pytest.mark.parametrize(
    "spoil, fault",
    [
        (lambda key: f'command="reboot" {key}', "must start with a key's type"),
        (lambda key: f"{key[:44]}\n{key[44:]}", "cut short"),
        (lambda key: key.replace("ssh-ed25519", "ssh-rsa"), "damaged"),
        (lambda _: "ssh-rsa", "cut short"),
        (lambda _: "-----BEGIN OPENSSH PRIVATE KEY-----", "this is a private key"),
        (lambda _: "---- BEGIN SSH2 PUBLIC KEY ----", "PuTTY"),
    ],
)
def test_bad_ssh_keys(ssh_key, spoil, fault):
    with pytest.raises(ConfigError, match=fault):
        ssh_keys.read(spoil(ssh_key).encode(), "ssh_keys.txt")

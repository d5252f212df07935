"""The file of URLs as people save it. Nothing that is said about it may quote it."""

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.doctor.alerts import check_alerts
from aismixer.doctor.finding import Level
from tests.support.alerts import SECRET

URL = f"slack://{SECRET}/b/c/#ops?click=https://example.net"
pytestmark = pytest.mark.usefixtures("apprise")


@pytest.fixture
def read(write):
    def read(content, config="alerts: {}"):
        write(content if isinstance(content, bytes) else content.encode(), "keys/alert-urls")
        return load(write(config)).config.alerts

    return read


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (URL, 1),
        (f"\ufeff{URL}\r\n", 1),
        (f"# Ops\r\r{URL}\r", 3),
        (f"\n  # json://old\n\t{URL} \u00a0\n\n", 3),
        (f"# J\xf8rn's phone\n{URL}\n".encode("latin-1"), 2),
        (f'"{URL}"  # the ops channel\n', 1),
        (f"'{URL}'\n", 1),
        (f"“{URL}”\n", 1),
        (f"{URL}\n{URL}\n", 1),
    ],
)
def test_a_file_as_people_save_it(read, content, line):
    settings = read(content)
    assert [(url.label, url.secret) for url in settings.urls] == [(f"line {line} (slack)", URL)]
    assert SECRET not in repr(settings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (URL.encode("utf-16"), "alert-urls:1: this is not UTF-8"),
        (URL.encode("utf-16-be"), "alert-urls:1: this is not UTF-8"),
        (f"#\n{URL}\xe5".encode("latin-1"), "alert-urls:2: this line has an invisible or damaged"),
        (f"{URL}\u200b", "alert-urls:1: this line has an invisible"),
        (f"{URL}\n{SECRET}", "alert-urls:2: this line is not a URL"),
        (f"- {URL}", "alert-urls:1: this line is not a URL"),
        (f"ops={URL}", "alert-urls:1: this line is not a URL"),
        (f"{URL}, {URL}", "alert-urls:1: this line has more than one URL"),
        (f'"{URL}","{URL}"', "alert-urls:1: this line has more than one URL"),
        (f"{URL} #ops", "alert-urls:1: this URL has a space"),
        (f"{URL},", "alert-urls:1: this URL ends with a stray"),
        (URL + "a" * 5000, "alert-urls:1: this URL is over 4096"),
        (f"# {URL}", "config.yaml:1: .* holds no URL"),
        ("".join(f"{URL}/{n}\n" for n in range(21)), "config.yaml:1: .* at most 20"),
    ],
    ids=lambda value: value if isinstance(value, str) and SECRET not in value else "",
)
def test_a_faulty_file_is_refused_by_its_line(read, content, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        read(content)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    "section", ["'URL'", "['URL']", "{urls_file: 'URL'}", "{urls: ['URL']}", "{after: 'URL'}"]
)
def test_a_url_in_the_config_itself_is_refused_without_being_quoted(read, section):
    with pytest.raises(ConfigError, match="put them in a file") as refusal:
        read(URL, f"alerts: {section.replace('URL', URL)}")
    assert SECRET not in str(refusal.value)


def test_a_missing_file_is_refused_at_the_line_that_names_it(read):
    with pytest.raises(ConfigError, match=r"config\.yaml:3: alerts needs the file .*/other"):
        read(URL, "alerts:\n  after: 2m\n  urls_file: other")


@pytest.mark.parametrize(
    ("mode", "level"), [(0o600, Level.OK), (0o640, Level.FAULT), (0o602, Level.FAULT)]
)
def test_doctor_checks_who_can_read_it(write, urls, mode, level):
    urls(URL).chmod(mode)
    (finding,) = check_alerts(load(write("alerts: {}")))
    assert finding.level is level
    assert SECRET not in repr(finding)

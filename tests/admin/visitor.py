"""Plain HTTPS requests that fill the page's forms in as a browser does."""

import hashlib
import http.client
import re
import ssl
from html import unescape
from html.parser import HTMLParser
from urllib.parse import urlencode

from tests.support.net import PATIENCE

PASSWORD = "correct horse"
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TLS.check_hostname, TLS.verify_mode = False, ssl.CERT_NONE


def quick_hash(password=PASSWORD):
    """A stored hash names its own cost, and this one costs next to nothing."""
    digest = hashlib.scrypt(password.encode(), salt=bytes(16), n=2, r=1, p=1, dklen=32)
    return f"scrypt$2$1$1${bytes(16).hex()}${digest.hex()}"


class Answer(HTMLParser):
    """`values` has what the page's fields hold, and `faults` the message beside each wrong one."""

    def __init__(self, path, response):
        super().__init__()
        self.path, self.status, self.headers = path, response.status, response.headers
        self.body = response.read()
        self.html = self.body.decode(errors="replace")
        self.text = " ".join(unescape(re.sub("<[^>]*>", "", self.html)).split())
        self.values, self.tags, self.faults, self._field = {}, set(), {}, None
        if self.headers.get_content_type() == "text/html":
            self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        self.tags.add(tag)
        if "aria-invalid" in given:
            beside = rf'id="{given["aria-describedby"]}">\s*<p class="fault-text">(.*?)</p>'
            self.faults[name] = unescape(re.search(beside, self.html)[1])
        if tag == "select":
            self._field = name
        elif tag == "option" and "selected" in given:
            self.values[self._field] = given.get("value", "")
        elif tag == "textarea":
            content = re.search(r"(?s)<textarea[^>]*>\n?(.*?)</textarea>", self.html)[1]
            self.values[name] = unescape(content)
        elif tag == "input" and (given["type"] != "checkbox" or "checked" in given):
            self.values[name] = given.get("value", "on")


class Visitor:
    def __init__(self, port, ip="127.0.0.1"):
        self.port, self.ip, self.cookie = port, ip, ""

    def ask(self, method, path, body=None, headers=()):
        headers = {"Cookie": self.cookie, **dict(headers)}
        if isinstance(body, dict):
            body = urlencode({key: text for key, text in body.items() if text is not None})
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        link = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE, source_address=(self.ip, 0), context=TLS
        )
        try:
            link.request(method, path, body, headers)
            answer = Answer(path, link.getresponse())
        finally:
            link.close()
        self.cookie = answer.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        return answer

    def get(self, path):
        return self._followed(self.ask("GET", path))

    def submit(self, page, changes=(), to=None, **more):
        """Open a page, unless it is open already, and send its form with these fields changed."""
        page = self.get(page) if isinstance(page, str) else page
        form = {**page.values, **dict(changes), **more}
        return self._followed(self.ask("POST", to or page.path, form))

    def upload(self, path, data, to=None, token=None):
        token = token or self.get(path).values["token"]
        return self._followed(self.post_file(to or path, data, token))

    def post_file(self, path, data, token):
        part = "--cut\r\nContent-Disposition: form-data; name="
        head = f'{part}"token"\r\n\r\n{token}\r\n{part}"backup"; filename="b.zip"\r\n\r\n'
        kind = {"Content-Type": "multipart/form-data; boundary=cut"}
        body = head.encode() + data + b"\r\n--cut--\r\n"
        return self.ask("POST", path, body, kind)

    def sign_in(self, password=PASSWORD):
        return self.ask("POST", "/sign-in", {"password": password})

    @property
    def is_in(self):
        return self.ask("GET", "/live").status == 200

    def _followed(self, answer):
        return self.get(answer.headers["Location"]) if answer.status == 303 else answer

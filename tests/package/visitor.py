#!/usr/bin/python3
"""Uses the set-up page as a browser would, and prints the page at which it ends up.

URL                  open a page
URL NAME=VALUE...    open it, and send its form with these fields

It fails unless the last answer is 200. Its cookies are kept in /tmp/cookies.
"""

import html
import re
import ssl
import sys
from http.cookiejar import LWPCookieJar
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, HTTPSHandler, build_opener

COOKIES = Path("/tmp/cookies")


def visit(url, *typed):
    cookies = LWPCookieJar(COOKIES)
    if COOKIES.exists():
        cookies.load(ignore_discard=True)
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    browser = build_opener(HTTPSHandler(context=tls), HTTPCookieProcessor(cookies))
    page = browser.open(url, timeout=60).read().decode()
    if typed:
        form = dict(re.findall(r'name="(token|digest)" value="([^"]*)"', page))
        form.update(field.split("=", 1) for field in typed)
        page = browser.open(url, urlencode(form).encode(), timeout=180).read().decode()
    cookies.save(ignore_discard=True)
    return page


if __name__ == "__main__":
    try:
        print(html.unescape(visit(*sys.argv[1:])))
    except HTTPError as error:
        sys.exit(f"{error.code}: {html.unescape(error.read().decode())}")

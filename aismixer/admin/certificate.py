"""The page's certificate, which the box has signed itself."""

import hashlib
import os
import ssl


def server_context(pem: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    with os.fdopen(os.memfd_create("key"), "w") as file:  # `ssl` reads a key only from a file.
        file.write(pem)
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


def fingerprint(pem: str) -> str:
    """Its SHA-256 fingerprint, which a browser shows among the certificate's details."""
    certificate = pem[pem.index(ssl.PEM_HEADER) : pem.index(ssl.PEM_FOOTER)] + ssl.PEM_FOOTER
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()

"""Parses ssh_keys.txt, which holds one OpenSSH public key on each line."""

import base64

from aismixer.appliance import text
from aismixer.config.faults import ConfigError, Fault, Faults, Place

# The number of length-prefixed fields in each type of key, including the field that names the type.
_FIELDS = {
    "ssh-ed25519": 2,
    "ssh-rsa": 3,
    "ecdsa-sha2-nistp256": 3,
    "ecdsa-sha2-nistp384": 3,
    "ecdsa-sha2-nistp521": 3,
    "sk-ssh-ed25519@openssh.com": 3,
    "sk-ecdsa-sha2-nistp256@openssh.com": 4,
}


def read(data: bytes, name: str) -> str:
    """Return the keys in authorized_keys format. Lines are rebuilt, so none can carry options."""
    if b"PRIVATE KEY" in data or b"PuTTY-User-Key-File" in data:
        message = "this is a private key; delete it from the card, and use the .pub file"
        raise ConfigError(Fault(Place(name), message))
    if b"BEGIN SSH2 PUBLIC KEY" in data:
        message = "this is PuTTY's form; copy the one line in the top box of PuTTYgen instead"
        raise ConfigError(Fault(Place(name), message))
    lines, faults = [], Faults()
    for place, line in text.content_lines(data, name):
        kind, key, *comment = [*line.split(), ""]
        if kind not in _FIELDS:
            faults.add(place, "a line must start with a key's type, such as ssh-ed25519")
        elif not _is_well_formed(kind, key):
            faults.add(place, "this key is cut short or damaged; copy it again, as one line")
        else:
            lines.append(" ".join([kind, key, *filter(str.isprintable, comment)]).strip() + "\n")
    faults.raise_any()
    return "".join(lines)


def _is_well_formed(kind: str, key: str) -> bool:
    try:
        rest = base64.b64decode(key, validate=True)
    except ValueError:
        return False
    fields = []
    for _ in range(_FIELDS[kind]):
        end = 4 + int.from_bytes(rest[:4])
        if not 4 < end <= len(rest):
            return False
        fields.append(rest[4:end])
        rest = rest[end:]
    return not rest and fields[0] == kind.encode()

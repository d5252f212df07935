"""The reasons for which an update of the Pi image is refused, fails, or is rolled back."""

from aismixer.health.condition import Reason

_GET_AGAIN = "download or copy it again"
_SEE_WARNINGS = "see /data/journal/warnings.log, and tell whoever made the bundle"

# The bundle is refused.

NOT_A_BUNDLE = Reason(
    "not_a_bundle", "it is not an update bundle", "use the file whose name ends in .raucb"
)
UNSIGNED = Reason("bundle_unsigned", "it has no signature, or has been cut short", _GET_AGAIN)
UNTRUSTED = Reason(
    "bundle_untrusted",
    "it is not signed by the certificate that this station trusts",
    "if you trust its maker, put their update_certificate.pem in the set-up folder",
)
DAMAGED = Reason("bundle_damaged", "it is damaged, and does not match its signature", _GET_AGAIN)
NO_CERTIFICATE = Reason(
    "no_update_certificate",
    "this station trusts no certificate",
    "put the signer's update_certificate.pem in the set-up folder, and reboot",
)


def wrong_board(theirs: str, ours: str) -> Reason:
    text = f"it is for {theirs}, and this station is {ours}"
    return Reason("wrong_board", text, "use the bundle for this board")


# It is not installed, through no fault of the bundle's.

INTERRUPTED = Reason(
    "update_interrupted", "the power failed, or it was stopped, as it was written", "start it again"
)
NO_RANGES = Reason(
    "cannot_fetch_update",
    "the server does not send parts of a file",
    "use a web server that answers Range requests",
)


def cannot_fetch(error: str) -> Reason:
    fix = "check the URL, and this station's network and clock"
    return Reason("cannot_fetch_update", f"it cannot be fetched: {error}", fix)


def cannot_install(error: str) -> Reason:
    return Reason("cannot_install_update", f"RAUC says: {error}", "see `journalctl -u rauc`")


# The new slot is rolled back.

NO_KERNEL = Reason("slot_has_no_kernel", "its kernel cannot be read or started", _GET_AGAIN)
DID_NOT_BOOT = Reason(
    "slot_did_not_boot",
    "it did not finish booting in two tries, through a hang, a panic, a bad root or power cuts",
    _SEE_WARNINGS,
)
NOT_TRIED = Reason(
    "slot_not_tried", "the boot loader cannot write its counter to the card", "replace the card"
)


def exchanged(offered: str) -> Reason:
    text = f"it was installed in place of version {offered}, which had been offered"
    return Reason("bundle_damaged", text, "check the server, and start the update again")


def mixer_failed(last_error: str) -> Reason:
    text = "its mixer did not start and stay up" + (f": {last_error}" if last_error else "")
    return Reason("slot_mixer_failed", text, _SEE_WARNINGS)

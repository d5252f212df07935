"""What only an image with two slots has. A card that was flashed with 1.0.0 has one root."""

from aismixer.appliance.host import Host
from aismixer.config.faults import ConfigError, Fault, Place

IMAGE_FOLDER = "etc/aismixer-image"
"""In the root: the image's version, its board, and the certificate that it was built with."""
CERTIFICATE = "system/update_certificate.pem"
"""Among the settings: the certificates whose bundles are trusted."""


def has_slots(host: Host) -> bool:
    return (host.root / IMAGE_FOLDER).is_dir()


def require_slots(host: Host, place: Place) -> None:
    """Raises ConfigError on a card with one root."""
    if not has_slots(host):
        message = "a card that was flashed with 1.0.0 cannot use this; remove it, or move to the "
        raise ConfigError(
            Fault(place, message + "new image, as docs/howto/replace-a-card.md describes")
        )

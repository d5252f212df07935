"""Floods of traffic that the hub has no use for."""

from tools.drill import floods
from tools.drill.faults.fault import Steps, fault
from tools.drill.signs import Sign
from tools.drill.site import Site


@fault(Sign("hub", "check", "flooded", words="flooded.*(not AIS|garbled).*"), alone=True)
def garbage(site: Site) -> Steps:
    """Random bytes flood both of the hub's UDP ports."""
    with floods.flood(floods.garbage):
        yield


@fault(Sign("hub", "check", "flooded", words="flooded.*flood of greetings.*"), alone=True)
def bad_hellos(site: Site) -> Steps:
    """Hellos in the station's name, with a wrong signature, flood the hub."""
    with floods.flood(floods.bad_hellos):
        yield


@fault(Sign("hub", "check", "flooded", words="flooded.*missing a part.*"), alone=True)
def unfinished_groups(site: Site) -> Steps:
    """First fragments that nothing follows flood the hub."""
    with floods.flood(floods.unfinished_groups):
        yield

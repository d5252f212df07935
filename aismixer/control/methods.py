"""What each request does to the mixer."""

from aismixer.config.document import from_json
from aismixer.config.faults import ConfigError
from aismixer.config.routing import Routing
from aismixer.control.protocol import Json, Refusal, Request
from aismixer.net.threads import in_thread
from aismixer.routing import RoutingTable, StaleGenerationError
from aismixer.runtime import health
from aismixer.runtime.mixer import Mixer


async def perform(mixer: Mixer, request: Request) -> Json:
    """The result, for any method but `mixer.tail`. Raises Refusal."""
    if request.method == "mixer.stats":
        return health.report(mixer)
    if request.method == "mixer.reload":
        try:
            notes = await mixer.reload()
        except ConfigError as error:
            raise Refusal("invalid_config", str(error), request.request_id) from None
        return {"notes": notes, "routing": health.routing_status(mixer)}
    if request.method != "routing.status":
        await _change_routing(mixer, request)
    return health.routing_status(mixer)


async def _change_routing(mixer: Mixer, request: Request) -> None:
    section = request.params.get("routing")
    try:
        async with mixer.changing:  # A reload meanwhile would give the table's ids other meanings.
            table = None if section is None else await in_thread(lambda: _compile(mixer, section))
            mixer.replace_routing(table, request.params.get("expected_generation"))
    except ConfigError as error:
        raise Refusal("invalid_routing_config", str(error), request.request_id) from None
    except StaleGenerationError as stale:
        raise Refusal(
            "stale_generation",
            str(stale),
            request.request_id,
            expected_generation=stale.expected_generation,
            actual_generation=stale.actual_generation,
        ) from None


def _compile(mixer: Mixer, section: Json) -> RoutingTable:
    node = from_json(section, "routing")
    table = Routing.read(node).compile(mixer.setup.config.forwarders)
    return table or node.refuse("routing needs zones and routes; routing.disable turns it off")

"""What each request does to the mixer."""

from aismixer.config.document import from_json
from aismixer.config.faults import ConfigError
from aismixer.config.routing import Routing
from aismixer.control.protocol import Json, Refusal, Request
from aismixer.health.history import History
from aismixer.health.report import Report, RoutingStatus
from aismixer.net.threads import in_thread
from aismixer.operations import CannotForget, NoHistory, Operations, Reloaded
from aismixer.routing import StaleGenerationError


async def perform(
    mixer: Operations, request: Request
) -> Report | Reloaded | RoutingStatus | History:
    """The result of any method but `mixer.tail`. Raises Refusal."""
    if request.method == "mixer.stats":
        return mixer.report()
    if request.method == "mixer.reload":
        try:
            return await mixer.reload()
        except ConfigError as error:
            raise Refusal("invalid_config", str(error), request.request_id) from None
    if request.method == "mixer.history":
        try:
            return await mixer.history(request.params.get("name"))
        except NoHistory as error:
            raise Refusal("no_history", str(error), request.request_id) from None
    if request.method == "cluster.forget":
        try:
            await mixer.forget_hub(request.params["name"])
        except CannotForget as error:
            raise Refusal("cannot_forget", str(error), request.request_id) from None
        return mixer.report()
    if request.method != "routing.status":
        await _change_routing(mixer, request)
    return mixer.routing_status()


async def _change_routing(mixer: Operations, request: Request) -> None:
    section = request.params.get("routing")
    try:
        routing = None if section is None else await in_thread(lambda: _read_routing(section))
        await mixer.replace_routing(routing, request.params.get("expected_generation"))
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


def _read_routing(section: Json) -> Routing:
    node = from_json(section, "routing")
    routing = Routing.read(node)
    if routing.is_empty:
        node.refuse("routing needs zones and routes; routing.disable turns it off")
    return routing

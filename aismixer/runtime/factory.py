"""Makes the component that serves some settings. Its module is imported only now."""

import socket
from typing import Any

from aismixer.config.alerts import AlertSettings
from aismixer.config.cluster import ClusterSettings
from aismixer.config.endpoints import Endpoint
from aismixer.config.http import HttpSettings
from aismixer.config.storage import ArchiveSettings
from aismixer.ingress.input import InputContext
from aismixer.net.component import Component
from aismixer.operations import Operations
from aismixer.transports import transports_for


def make_component(
    context: InputContext,
    operations: Operations,
    settings: Endpoint,
    listener: socket.socket | None,
) -> Component[Any]:
    if isinstance(settings, HttpSettings) and listener:
        from aismixer.web.server import StatusPage

        return StatusPage(settings, context.clock, listener, operations)
    if isinstance(settings, ArchiveSettings):
        from aismixer.runtime.recorder import Recorder

        return Recorder(settings, context.clock)
    if isinstance(settings, ClusterSettings):
        from aismixer.cluster.service import Cluster

        return Cluster(settings, context.clock)
    if isinstance(settings, AlertSettings):
        from aismixer.alerts.service import Alerter

        return Alerter(settings, context.clock, operations)
    create = transports_for(settings.role)[settings.kind].module().create
    arguments = [settings, context if settings.role == "input" else context.clock]
    component: Component[Any] = create(*arguments, listener) if listener else create(*arguments)
    return component

"""Joining a hub with a code, and a hub's own stations and invitations."""

from aiohttp import web

from aismixer.actions import joining
from aismixer.actions.protocol import ActionFailed, Rejected
from aismixer.admin import field_faults, wording
from aismixer.admin.pages.entries import after_saving
from aismixer.admin.site import Visit, see_other
from aismixer.config.editing import ConfigText
from aismixer.joining.code import BadCode, JoinCode
from aismixer.joining.station import JoinFailed

_INVITATION = ("name", "host", "port")


async def join(visit: Visit) -> web.Response:
    faults = {}
    if visit.is_post:
        try:
            code = JoinCode.parse(visit.form.get("code", ""))
            name, saved = await visit.act(lambda actions: joining.join(actions, code))
            visit.tell_saved(saved, f"This station has joined {code.host} as {name}.")
            return after_saving(visit)
        except (BadCode, JoinFailed, ActionFailed) as error:
            faults["code"] = wording.sentence(str(error))
    return visit.page("join.html", 400 if faults else 200, faults=faults, typed=visit.form)


async def stations(visit: Visit) -> web.Response:
    form, faults, code = visit.form, {}, None
    name, action = form.get("name", "").strip(), form.get("action")
    if action == "revoke":
        await visit.act(lambda actions: actions.revoke(name))
        visit.session.tell("ok", f"{name} is shut out.")
        return see_other("/stations")
    if action == "cancel":
        await visit.act(lambda actions: actions.cancel_invitation(name))
        visit.session.tell("ok", f"The invitation for {name} is cancelled.")
        return see_other("/stations")
    settings = await visit.act(lambda actions: actions.settings())
    config = ConfigText(settings.text)
    ports = [entry.get("listen_port") for entry in config.entries("uplink_inputs")]
    if visit.is_post:
        host, port = form.get("host", "").strip(), form.get("port", "").strip()
        number = int(port) if port.isascii() and port.isdigit() and len(port) < 6 else 0
        try:
            code = await visit.act(lambda actions: actions.invite(name, host, number))
        except Rejected as refusal:
            faults = field_faults.by_name(refusal.problems, _INVITATION)
        except ActionFailed as error:
            faults = {field_faults.WHOLE_FORM: wording.sentence(str(error))}
        faults |= {key: wording.FILL_IN for key in _INVITATION if not form.get(key, "").strip()}
    known, report = await visit.act(lambda actions: (actions.stations(), actions.report()))
    return visit.page(
        "stations.html",
        400 if faults else 200,
        known=known,
        rows={row.name.partition(":")[2]: row for row in report.stations} if report else {},
        is_hub=bool(ports),
        has_archive="archive" in config.values,
        code=code,
        faults=faults,
        typed=form or {"port": ports[0] if ports else ""},
        now=visit.site.clock.time(),
    )

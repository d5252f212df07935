"""The Pi image's own settings: its host name, Wi-Fi and addresses, and rebooting it."""

from aiohttp import web

from aismixer.actions.protocol import ActionFailed, Rejected
from aismixer.admin import field_faults, wording
from aismixer.admin.forms import Field
from aismixer.admin.site import Visit, see_other

_FIXED = "Such as 192.168.1.50/24. Empty asks the router."
FIELDS = (
    Field("hostname", "Host name", "The box answers at this name with .local after it."),
    Field("wifi_name", "Wi-Fi network", "Empty turns Wi-Fi off."),
    Field("wifi_password", "Wi-Fi password", "Empty is an open network.", "secret"),
    Field("wifi_country", "Country", "Two letters, such as DE. Wi-Fi needs it."),
    Field("ethernet_address", "Fixed address on Ethernet", _FIXED, is_folded=True),
    Field("wifi_address", "Fixed address on Wi-Fi", _FIXED, is_folded=True),
    Field("gateway", "Router", "For a fixed address.", is_folded=True),
    Field("dns", "DNS servers", "For a fixed address.", is_folded=True),
)


async def machine(visit: Visit) -> web.Response:
    action, faults = visit.form.get("action"), {}
    typed = {field.key: field.typed(visit.form) for field in FIELDS}
    if action == "confirm":
        try:
            await visit.act(lambda actions: actions.confirm_machine())
            visit.session.tell("ok", "The new settings stay.")
        except ActionFailed as error:
            visit.session.tell("fault", wording.sentence(str(error)))
        return see_other("/machine")
    if action == "reboot":
        await visit.act(lambda actions: actions.reboot())
        return visit.page("rebooting.html")
    if visit.is_post:
        try:
            # The network is about to change, so a redirect might not get through.
            changed = await visit.act(lambda actions: actions.change_machine(typed))
            return visit.page(
                "machine.html", machine=changed, fields=FIELDS, shown=changed.values, faults={}
            )
        except Rejected as refusal:
            faults = field_faults.by_name(refusal.problems, typed)
        except ActionFailed as error:
            faults = {field_faults.WHOLE_FORM: wording.sentence(str(error))}
    present = await visit.act(lambda actions: actions.machine())
    shown = typed if faults else present.values
    return visit.page(
        "machine.html",
        400 if faults else 200,
        machine=present,
        fields=FIELDS,
        shown=shown,
        faults=faults,
    )

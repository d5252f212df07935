"""The Pi image's WireGuard tunnel, for remote access."""

from aiohttp import web

from aismixer.actions.protocol import Rejected
from aismixer.admin import wording
from aismixer.admin.site import Visit, see_other


async def tunnel(visit: Visit) -> web.Response:
    """The config holds a private key, so it is never shown again, not even beside its faults."""
    is_off, text, faults = "off" in visit.form, visit.form.get("text", ""), {}
    if visit.is_post and not (is_off or text.strip()):
        faults["text"] = wording.FILL_IN
    elif visit.is_post:
        try:
            await visit.act(lambda actions: actions.change_tunnel("" if is_off else text))
            visit.session.tell("ok", "The tunnel is off." if is_off else "Saved.")
            return see_other("/tunnel")
        except Rejected as refusal:
            faults["text"] = " ".join(
                (f"Line {each.line}: " if each.line else "") + wording.sentence(each.message)
                for each in refusal.problems[:3]
            )
    state = await visit.act(lambda actions: actions.tunnel())
    return visit.page("tunnel.html", 400 if faults else 200, tunnel=state, faults=faults)

"""The Pi image's updates."""

from functools import partial

from aiohttp import web

from aismixer.actions.protocol import MAX_BUNDLE, Actions, Rejected
from aismixer.admin import field_faults
from aismixer.admin.forms import Field
from aismixer.admin.site import Visit, see_other

FIELDS = (
    Field("update_url", "Address of the bundle", "Such as https://example.net/aismixer.raucb."),
    Field(
        "update_window",
        "Install by itself between",
        "Times in UTC, such as 02:00-04:00. Empty waits for you.",
    ),
)


async def updates(visit: Visit) -> web.Response:
    source, faults = visit.form.get("source"), {}
    typed = {field.key: field.typed(visit.form) for field in FIELDS}
    if source:
        await visit.act(lambda actions: actions.start_update(source))
        return see_other("/updates")
    if visit.is_post:
        try:
            await visit.act(lambda actions: actions.change_updates(typed))
            visit.session.tell("ok", "Saved.")
            return see_other("/updates")
        except Rejected as refusal:
            faults = field_faults.by_name(refusal.problems, typed)
    state = await visit.act(lambda actions: actions.updates())
    return visit.page(
        "updates.html",
        400 if faults else 200,
        state=state,
        fields=FIELDS,
        shown=typed if faults else state.values,
        faults=faults,
        largest=MAX_BUNDLE,
    )


async def progress(visit: Visit) -> web.Response:
    return visit.page("update_state.html", state=await visit.act(lambda a: a.updates()))


async def upload(visit: Visit) -> web.Response:
    def store(offset: int, piece: bytes, actions: Actions) -> None:
        actions.upload_bundle(offset, piece)

    assert visit.pieces, "this page's form is streamed"
    size = 0
    async for piece in visit.pieces:
        await visit.act(partial(store, size, piece))
        size += len(piece)
        visit.session.active_at = visit.site.clock.monotonic()
    if size:
        await visit.act(lambda actions: actions.start_update("upload"))
    else:
        visit.session.tell("fault", "Choose a bundle first.")
    return see_other("/updates")

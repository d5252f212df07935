"""Adding, changing, pausing and removing inputs and destinations, and the station's own keys."""

from collections.abc import Callable

from aiohttp import web

from aismixer.actions.protocol import ActionFailed, ChangedMeanwhile, Rejected, Settings
from aismixer.admin import listing, presets, wording
from aismixer.admin.field_faults import WHOLE_FORM
from aismixer.admin.site import Visit, see_other
from aismixer.admin.submission import FormFaults, Target
from aismixer.config.editing import CannotEdit, ConfigText

_AFTER_STEP = {
    "receiver": "/start?step=receiver",
    "station": "/destinations/add?step=send",
    "send": "/start?step=done",
}
_DONE = {"pause": "It is paused.", "resume": "It runs again.", "remove": "It is removed."}
_CHANGED = "The config has changed since this form was opened, so nothing was saved."


def after_saving(visit: Visit) -> web.Response:
    return see_other(_AFTER_STEP.get(visit.step, "/"))


async def new_entry(visit: Visit) -> web.Response:
    form = presets.PRESETS.get(visit.request.match_info["preset"])
    if form is None:
        raise web.HTTPNotFound
    return await _edit(visit, lambda config: Target(form, config))


async def section(visit: Visit) -> web.Response:
    form = presets.SECTIONS.get(visit.request.match_info["section"])
    if form is None:
        raise web.HTTPNotFound
    return await _edit(visit, lambda config: Target(form, config))


async def entry(visit: Visit) -> web.Response:
    key, index = visit.request.match_info["list"], int(visit.request.match_info["index"])
    settings = await visit.act(lambda actions: actions.settings())
    entries = ConfigText(settings.text).entries(key)
    if index >= len(entries):
        raise ChangedMeanwhile("the config has changed since that page was opened")
    if (action := visit.form.get("action", "")) in _DONE:
        return await _pause_or_remove(visit, settings, key, index, action)
    form = presets.form_for(key, entries[index])
    is_paused = listing.is_paused(entries[index])
    return await _edit(visit, lambda config: Target(form, config, index), settings, is_paused)


async def undo(visit: Visit) -> web.Response:
    saved = await visit.act(lambda actions: actions.undo(visit.form.get("digest", "")))
    visit.tell_saved(saved, "The last change is undone.")
    return see_other("/")


async def _pause_or_remove(
    visit: Visit, settings: Settings, key: str, index: int, action: str
) -> web.Response:
    config = ConfigText(settings.text)
    if action == "remove":
        edited = config.without_entry(key, index)
    else:
        edited = config.with_entry_changed(key, index, {"paused": action == "pause" or None})
    try:
        saved = await visit.act(lambda a: a.save(edited.text, visit.form.get("digest", ""), {}))
        visit.tell_saved(saved, _DONE[action])
    except Rejected as refusal:
        visit.session.tell("fault", wording.full_stop(f"Nothing has changed: {refusal}"))
    return see_other("/")


async def _edit(
    visit: Visit,
    target_in: Callable[[ConfigText], Target],
    settings: Settings | None = None,
    is_paused: bool = False,
) -> web.Response:
    current = settings or await visit.act(lambda actions: actions.settings())
    target = target_in(ConfigText(current.text))
    shown, faults, digest = target.shown(), {}, current.digest
    if visit.is_post:
        try:
            saved = await visit.act(lambda actions: target.save(actions, current, visit.form))
            is_new_hub = target.is_new and target.form.list_key == "uplink_inputs"
            is_finished = not is_new_hub and visit.step not in ("receiver", "station")
            visit.tell_saved(saved, "Saved.", is_finished=is_finished)
            return see_other("/stations") if is_new_hub else after_saving(visit)
        except FormFaults as error:
            faults = dict(error.messages)
        except ChangedMeanwhile:
            # A new entry can be added to the new config. Any other form would overwrite it.
            then = "Add it again." if target.is_new else "Go back, and open it again."
            faults = {WHOLE_FORM: f"{_CHANGED} {then}"}
            digest = digest if target.is_new else visit.form.get("digest", "")
        except (ActionFailed, CannotEdit) as error:
            faults = {WHOLE_FORM: wording.sentence(str(error))}
        for field in target.form.fields:
            if shown[field.key] is not None:
                shown[field.key] = field.typed(visit.form)
    has_port = any(field.key.endswith("input.port") for field in target.form.fields)
    return visit.page(
        "form.html",
        400 if faults else 200,
        target=target,
        shown=shown,
        faults=faults,
        digest=digest,
        is_paused=is_paused,
        serial_ports=await visit.act(lambda actions: actions.serial_ports()) if has_port else [],
    )

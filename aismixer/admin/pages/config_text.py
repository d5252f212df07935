"""The config itself, as text, with each fault at its line."""

from aiohttp import web

from aismixer.actions.protocol import ActionFailed, ChangedMeanwhile, Problem, Rejected
from aismixer.admin.site import Visit, see_other


async def config_text(visit: Visit) -> web.Response:
    settings = await visit.act(lambda actions: actions.settings())
    text, digest, status = settings.text, settings.digest, 200
    problems: list[Problem] = []
    if visit.is_post:
        # A browser sends every line with CRLF, whatever the file had.
        text = visit.form.get("text", "").replace("\r\n", "\n")
        digest = visit.form.get("digest", "")
        stored = text.replace("\n", "\r\n") if "\r\n" in settings.text else text
        try:
            if visit.form.get("action") != "check":
                saved = await visit.act(lambda actions: actions.save(stored, digest, {}))
                visit.tell_saved(saved, "Saved.")
                return see_other("/config")
            problems = await visit.act(lambda actions: actions.check(stored, {}))
            visit.session.tell("ok", "This config is valid. It has not been saved.")
        except Rejected as refusal:
            problems, status = refusal.problems, 400
        except ChangedMeanwhile:
            status = 409
        except ActionFailed as error:
            problems, status = [Problem("", None, str(error))], 503
    return visit.page(
        "config.html",
        status,
        text=text,
        lines=text.split("\n"),
        digest=digest,
        problems=problems,
        is_valid=status == 200,
        is_stale=status == 409,
    )

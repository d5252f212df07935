"""Who is signed in. Sessions are kept in memory, so a restart signs everyone out."""

from dataclasses import dataclass, field
from secrets import token_urlsafe
from typing import Literal, NamedTuple

IDLE_LIMIT = 1800.0
LONGEST_LIFE = 12 * 3600.0
MAX_SESSIONS = 32
MAX_NOTICES = 8


class Notice(NamedTuple):
    """Something to tell the user on the next page."""

    level: Literal["ok", "check", "fault"]
    text: str


@dataclass
class Session:
    """One sign-in. `form_token` goes in every form, so that another site cannot post one."""

    password_hash: str = field(repr=False)
    began: float
    active_at: float
    id: str = field(default_factory=lambda: token_urlsafe(32), repr=False)
    form_token: str = field(default_factory=lambda: token_urlsafe(32), repr=False)
    has_seen_first_run: bool = False
    _notices: list[Notice] = field(default_factory=list)

    def tell(self, level: Literal["ok", "check", "fault"], text: str) -> None:
        self._notices = [*self._notices, Notice(level, text)][:MAX_NOTICES]

    def take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, []
        return notices


class Sessions:
    """A session ends when it is idle, when it is old, and when the password changes."""

    def __init__(self) -> None:
        self._by_id: dict[str, Session] = {}

    def begin(self, password_hash: str, now: float) -> Session:
        session = Session(password_hash, now, now)
        self._by_id[session.id] = session
        if len(self._by_id) > MAX_SESSIONS:
            del self._by_id[next(iter(self._by_id))]
        return session

    def find(self, session_id: str, password_hash: str | None, now: float) -> Session | None:
        session = self._by_id.get(session_id)
        if session is None:
            return None
        is_stale = now - session.active_at >= IDLE_LIMIT or now - session.began >= LONGEST_LIFE
        if is_stale or session.password_hash != password_hash:
            self.end(session)
            return None
        return session

    def end(self, session: Session) -> None:
        self._by_id.pop(session.id, None)

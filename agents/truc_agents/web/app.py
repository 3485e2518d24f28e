"""The routes. An answer that is not ready is a 202 with its progress, and the page asks again."""

import functools
import hashlib
import io
import mimetypes
import re
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from truc_agents.policies.loading import default_opponent, policy_of
from truc_agents.web.differences import costliest
from truc_agents.web.errors import Conflict, NotFound
from truc_agents.web.exploring import Line, explore
from truc_agents.web.guard import MAX_BODY, Guard
from truc_agents.web.jobs import Jobs
from truc_agents.web.reviews import review
from truc_agents.web.roster import Roster
from truc_agents.web.tables import Table, Tables
from truc_agents.web.uploads import MAX_HANDS, Hands, read_upload
from truc_agents.work.wording import printable
from truc_env.agents.policy import Policy
from truc_env.errors import TrucError
from truc_env.render.faces import large_face
from truc_env.rules import Rules

_UPLOADS = 16  # that are kept
# A browser refuses a script or a style of another type, and on Windows any program can set these.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_max_length=400)


class GameChoice(_Strict):
    game: str
    players: int | None = None
    gestures: bool = False


class Seating(GameChoice):
    opponent: str
    partner: str | None = None


class Move(_Strict):
    move: str
    version: int


class Start(GameChoice):
    agent: str
    checkpoint: int | None = None
    leader: int = 0
    dealer: int = 0
    turned: str | None = None


class Position(Start):
    moves: str = ""
    said: str = ""


class Comparison(Start):
    other: str
    other_checkpoint: int | None = None


class Judging(_Strict):
    judge: str | None = None
    player: str = "0"


class Routes:
    """They run on the event loop, and leave all that may be slow to threads."""

    def __init__(self, roster: Roster, folder: Path) -> None:
        self._roster, self._tables, self._jobs = roster, Tables(folder, roster), Jobs()
        self._uploads: OrderedDict[str, Hands] = OrderedDict()

    async def _answer(self, key: Hashable, work: Callable[[], Any]) -> Response:
        job = self._jobs.of(key, work)
        if not await job.finishes():
            return JSONResponse(job.progress, 202)
        if job.future.exception() is not None:
            self._jobs.forget(key)
        return JSONResponse(job.future.result())

    def _rules(self, choice: GameChoice) -> Rules:
        return self._roster.rules(choice.game, choice.players, choice.gestures)

    async def games(self) -> Response:
        limits = {"bytes": MAX_BODY, "hands": MAX_HANDS}
        return JSONResponse({"games": self._roster.choices(), "limits": limits})

    async def game(self, choice: Annotated[GameChoice, Query()]) -> Response:
        answer = await self._answer(choice, lambda: self._roster.describe(self._rules(choice)))
        if answer.status_code == 200:
            self._jobs.forget(choice)  # a run gains checkpoints while it trains
        return answer

    def deal(self, seating: Seating) -> Response:
        rules = self._rules(seating)
        if seating.partner is not None and rules.players == 2:
            raise TrucError("a partner needs a game of teams.")
        name = self._tables.new(rules, seating.opponent, seating.partner or seating.opponent)
        return JSONResponse({"id": name}, 201)

    async def _settled(self, name: str) -> Table | Response:
        table = self._tables[name]
        if not await (job := table.job).finishes() or job is not table.job:
            return JSONResponse(table.job.progress, 202)
        if not table.ready:
            self._tables.forget(name)
            table.job.future.result()
        return table

    async def _ready(self, name: str) -> Table:
        """A move is never dropped: it waits for a table that is being restored."""
        while not isinstance(table := await self._settled(name), Table):
            pass
        return table

    async def table(self, name: str, since: Annotated[int, Query(ge=0)] = 0) -> Response:
        table = await self._settled(name)
        return JSONResponse(table.state(since)) if isinstance(table, Table) else table

    async def move(self, name: str, move: Move) -> Response:
        (await self._ready(name)).play(move.move, move.version)
        return await self.table(name, move.version)

    async def resign(self, name: str) -> Response:
        (await self._ready(name)).resign()
        return await self.table(name)

    async def records(self, name: str) -> Response:
        """Records have every card, so they are not given out while the match goes on."""
        table = await self._ready(name)
        if not table.over:
            raise Conflict("records show all the cards, so they wait until the match is over.")
        if not table.hands:
            raise Conflict("no hand was finished, so there are no records.")
        headers = {"Content-Disposition": f'attachment; filename="truc-{name[:6]}.jsonl"'}
        return Response(table.records.read_bytes(), 200, headers, "application/jsonl")

    async def review_table(self, name: str, judge: str | None = None) -> Response:
        if not isinstance(table := await self._settled(name), Table):
            return table
        if not table.hands:
            raise Conflict("no hand is finished yet, so there is nothing to review.")
        hands, resigned = Hands(table.rules, "match", list(table.hands)), table.resigned
        return await self._answer(
            (name, len(hands.records), resigned, judge),
            lambda: self._review(hands, Judging(judge=judge), table.names) | {"resigned": resigned},
        )

    async def upload(
        self, request: Request, episode: Literal["match", "hand"] | None = None
    ) -> Response:
        data = await request.body()
        name = hashlib.sha256(f"{episode}".encode() + data).hexdigest()[:24]
        self._uploads[name] = await run_in_threadpool(read_upload, data, episode)
        while len(self._uploads) > _UPLOADS:
            self._uploads.popitem(last=False)
        return JSONResponse({"id": name}, 201)

    async def review_upload(self, name: str, judging: Annotated[Judging, Query()]) -> Response:
        if (hands := self._uploads.get(name)) is None:
            raise NotFound("that file is no longer here. Upload it again.")
        names = [f"Player {seat}" for seat in range(hands.rules.players)]
        return await self._answer((name, judging), lambda: self._review(hands, judging, names))

    def _review(self, hands: Hands, how: Judging, names: Sequence[str]) -> dict[str, Any]:
        rules, adviser = hands.rules, default_opponent(hands.rules)
        name = how.judge or adviser  # whose estimates need no solve
        judge = self._policy(name, rules, episode=hands.episode)
        found = review(hands, judge, self._policy(adviser, rules), how.player, names)
        game = self._roster.describe(rules, hands.episode)
        return found | {"judge": name, "adviser": adviser, "game": game}

    def _policy(
        self, name: str, rules: Rules, checkpoint: int | None = None, episode: str | None = None
    ) -> Policy:
        episode = episode or self._roster.explored(rules)
        return policy_of(self._roster.agent(name, rules, checkpoint, episode), name)

    async def explore(self, at: Annotated[Position, Query()]) -> Response:
        def work() -> dict[str, Any]:
            rules = self._rules(at)
            moves, said = (re.findall(r"[^\s,]+", text) for text in (at.moves, at.said))
            line = Line(rules, (at.leader, at.dealer), at.turned, moves, said)
            return explore(line, self._policy(at.agent, rules, at.checkpoint))

        return await self._answer(at, work)

    async def costs(self, at: Annotated[Comparison, Query()]) -> Response:
        def work() -> dict[str, Any]:
            rules = self._rules(at)
            agent = self._policy(at.agent, rules, at.checkpoint)
            other = self._policy(at.other, rules, at.other_checkpoint)
            return costliest(rules, (at.leader, at.dealer), at.turned, agent, other)

        return await self._answer(at, work)


@functools.lru_cache(maxsize=512)
def _picture(suits: str, name: str) -> bytes:
    if not re.fullmatch("[a-z0-9]{1,8}/(back|[A-Z0-9][a-z0-9])", f"{suits}/{name}"):
        raise NotFound("there is no such card.")
    large_face(None if name == "back" else name, suits).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _card(suits: str, name: str) -> Response:
    return Response(
        _picture(suits, name), headers={"Cache-Control": "max-age=86400"}, media_type="image/png"
    )


def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return JSONResponse({"error": f"{fault['loc'][-1]}: {fault['msg']}."}, 422)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": printable(str(error))}, getattr(error, "status", 400))


def make_app(roster: Roster, folder: Path, hosts: Sequence[str]) -> Guard:
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app, routes = FastAPI(openapi_url=None), Routes(roster, folder)
    for kind in TrucError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _refused)
    app.get("/api/games")(routes.games)
    app.get("/api/game")(routes.game)
    app.post("/api/tables")(routes.deal)
    app.get("/api/tables/{name}")(routes.table)
    app.post("/api/tables/{name}/moves")(routes.move)
    app.post("/api/tables/{name}/resign")(routes.resign)
    app.get("/api/tables/{name}/records")(routes.records)
    app.get("/api/tables/{name}/review")(routes.review_table)
    app.post("/api/uploads")(routes.upload)
    app.get("/api/uploads/{name}/review")(routes.review_upload)
    app.get("/api/explore")(routes.explore)
    app.get("/api/costs")(routes.costs)
    app.get("/cards/{suits}/{name}.png")(_card)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(app, hosts)

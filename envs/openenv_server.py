"""The text environment behind OpenEnv's protocol. Each WebSocket is a session with its own game."""

import asyncio
import functools
import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, PlainTextResponse
from openenv.core.env_server import Action, Environment, HTTPEnvServer, Observation, State
from openenv.core.env_server.mcp_types import JsonRpcErrorCode, JsonRpcResponse
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from sparring.core.errors import ResetNeededError, SparringError
from sparring.core.validation import brief
from sparring.envs.text_env import TextEnv

MOST_BYTES = 1 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class GameAction(Action):
    # Reading a longer reply would hold up the other sessions.
    reply: str = Field(
        description="Your whole reply to the prompt.",
        max_length=200_000,
        coerce_numbers_to_str=True,
    )


# Some trainers show a model the whole observation, so it holds nothing that the teacher knows.
class GameObservation(Observation):
    prompt: str = Field(description="The position, in words.")
    move: str = Field(description="The move that was read from the last reply, if any.")
    unread: bool = Field(description="Whether the last reply named no single move.")
    illegal: bool = Field(description="Whether the last reply named a move that is not legal.")


class GameState(State):
    player: int | None = Field(default=None, description="The seat that is to move: 0 or 1.")
    opponent: str | None = Field(default=None, description="The name of this game's opponent.")
    margin: int | None = Field(
        default=None, description="The final margin, or 0 until the game ends."
    )
    regret: float | None = Field(
        default=None, description="With a teacher, what the last move lost."
    )


class GameSession(Environment[GameAction, GameObservation, GameState]):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, metadata: EnvironmentMetadata, make: Callable[[], TextEnv]) -> None:
        super().__init__()
        # OpenEnv makes a session even to describe the server, so the game waits for a reset.
        self._metadata, self._make, self._state = metadata, make, GameState()
        self._env: TextEnv | None = None

    @property
    def state(self) -> GameState:
        return self._state

    def reset(
        self, /, seed: int | None = None, episode_id: str | None = None, **others: Any
    ) -> GameObservation:
        if others:
            raise SparringError(
                f"reset takes only seed and episode_id, not {brief(min(others))}: everything else "
                "is chosen when the server is started"
            )
        state = GameState(episode_id=episode_id)
        self._env = self._env or self._make()
        prompt, info = self._env.reset(seed=seed)
        self._state = state
        return self._show(prompt, info)

    def step(self, /, action: GameAction, *_: Any, **__: Any) -> GameObservation:
        if self._env is None:
            raise ResetNeededError("no game has begun: connect to /ws, and reset before a step")
        prompt, reward, is_over, _is_cut, info = self._env.step(action.reply)
        self._state.step_count += 1
        return self._show(prompt, info, reward=reward, done=is_over)

    # OpenEnv would give each session a thread, and each thread would keep a solver of 64 MB.
    async def reset_async(self, /, *arguments: Any, **keywords: Any) -> GameObservation:
        return await asyncio.to_thread(self.reset, *arguments, **keywords)

    async def step_async(self, /, action: GameAction, *_: Any, **__: Any) -> GameObservation:
        return await asyncio.to_thread(self.step, action)

    def get_metadata(self) -> EnvironmentMetadata:
        return self._metadata

    def close(self) -> None:
        if self._env is not None:
            self._env.close()

    def _show(self, prompt: str, info: dict[str, Any], **paid: Any) -> GameObservation:
        for name in ("player", "opponent", "margin", "regret"):
            setattr(self._state, name, info.get(name))
        read = {name: info[name] for name in ("move", "unread", "illegal")}
        return GameObservation(prompt=prompt, **read, **paid)


def make_app(name: str, version: str, make: Callable[[], TextEnv], sessions: int) -> ASGIApp:
    """Make the web application, which serves at most so many sessions at once."""
    app = FastAPI(title=f"Sparring: {name}", version="1.0.0", docs_url=None, redoc_url=None)

    # This hides OpenEnv's own route, whose sessions would outlive their clients.
    @app.post("/mcp", include_in_schema=False)
    def no_tools() -> Any:
        code, advice = JsonRpcErrorCode.METHOD_NOT_FOUND, "there are no tools: connect to /ws"
        return JsonRpcResponse.error_response(code, advice).model_dump()

    @app.exception_handler(SparringError)
    def refuse(_: Request, error: SparringError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    description = f"Whole games of {name} for a language model, from Sparring."
    metadata = EnvironmentMetadata(name=name, description=description, version=version)
    session = functools.partial(GameSession, metadata, make)
    HTTPEnvServer(
        session, GameAction, GameObservation, sessions, env_name=name, state_cls=GameState
    ).register_routes(app)
    return _without_web_pages(RequestBodyLimitMiddleware(app, MOST_BYTES))


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until a signal stops it."""
    config = uvicorn.Config(app, log_level="warning", ws_max_size=MOST_BYTES)
    uvicorn.Server(config).run([listener])


def _without_web_pages(app: ASGIApp) -> ASGIApp:
    """Turn away other sites' pages, which a browser lets connect even to the loopback address."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        origin = dict(scope.get("headers", ())).get(b"origin")
        is_own = origin is None or urlsplit(origin.decode("latin-1")).hostname in _LOOPBACK
        answer = app if is_own else PlainTextResponse("Other sites' pages may not connect.", 403)
        await answer(scope, receive, send)

    return guarded

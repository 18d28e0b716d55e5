"""A model endpoint on loopback that speaks the OpenAI, Anthropic and Gemini wire formats. Its answers are simulated."""

import asyncio
import json
import random
import re
import threading
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Call:
    index: int
    wire: str
    body: dict
    headers: dict

    @property
    def messages(self):
        """(role, text) pairs, whatever the wire format."""
        system = self.body.get("system") or (self.body.get("system_instruction") or {}).get("parts")
        turns = self.body.get("messages") or self.body["contents"]
        pairs = [("system", system)] if system else []
        pairs += [(turn["role"], turn.get("content") or turn.get("parts")) for turn in turns]
        return [(role, text if isinstance(text, str) else "".join(p["text"] for p in text)) for role, text in pairs]

    @property
    def word_count(self):
        return sum(len(text.split()) for _, text in self.messages)

    @property
    def items(self):
        return re.findall(r"^(\d+)\. (.*)$", self.messages[-1][1], re.MULTILINE)


@dataclass
class Answer:
    text: str | None
    finish: str = "stop"
    model: str = "stub-1"
    output_tokens: int = 100
    # By default, the number of words in the request.
    input_tokens: int | None = None
    # Further fields of the OpenAI format's message, usage and body.
    message: dict = field(default_factory=dict)
    usage: dict = field(default_factory=dict)
    body: dict = field(default_factory=dict)


@dataclass
class HttpError:
    status: int
    message: str = "failed"
    headers: dict = field(default_factory=dict)
    # Whether it comes without the stub's latency.
    is_immediate: bool = False


DROP, HANG = "drop", "hang"


def answer_attentively(call, as_json=True):
    """Random ratings that pass both forms' attention checks."""
    rng = random.Random(call.index)
    items = call.items
    low, high = (1, 5) if len(items) > 16 else (0, 2) if items[0][0] == "1" else (3, 5)
    ratings = {number: rng.randint(low, high) for number, _ in items}
    if as_json and "response_format" in call.body:
        return Answer(json.dumps(ratings))
    return Answer("\n".join(f"{number}. {rating}" for number, rating in ratings.items()))


def _encode_answer(call, answer):
    wire, is_truncated = call.wire, answer.finish == "length"
    input_tokens, output_tokens = answer.input_tokens or call.word_count, answer.output_tokens
    total_tokens = input_tokens + output_tokens
    if wire == "anthropic":
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": [{"type": "text", "text": answer.text}] if answer.text else [],
            "stop_reason": "max_tokens" if is_truncated else {"stop": "end_turn"}.get(answer.finish, answer.finish),
            "usage": {"input_tokens": input_tokens, "output_tokens": output_tokens},
        }
    if wire == "gemini":
        content = {"role": "model", "parts": [{"text": answer.text}] if answer.text else []}
        return {
            "candidates": [
                {"content": content, "finishReason": "MAX_TOKENS" if is_truncated else answer.finish.upper()}
            ],
            "modelVersion": answer.model,
            "usageMetadata": {
                "promptTokenCount": input_tokens,
                "candidatesTokenCount": output_tokens,
                "totalTokenCount": total_tokens,
            },
        }
    message = {"role": "assistant", "content": answer.text, **answer.message}
    choices = [{"index": 0, "message": message, "finish_reason": answer.finish}]
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": total_tokens}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": answer.model, "choices": choices}
    return body | {"usage": usage | answer.usage} | answer.body


class Stub:
    """`respond(call)` gives an Answer, an HttpError, a raw JSON body, DROP or HANG."""

    def __init__(self, respond=answer_attentively, latency=0.0, keep_calls=True, slots=10_000):
        self._slots = asyncio.Semaphore(slots)
        # `respond` may clear this to keep calls in flight until it is set again.
        self.gate = asyncio.Event()
        self.gate.set()
        self.respond, self.latency, self.keep_calls = respond, latency, keep_calls
        self.calls, self.count, self.answered_count, self.active, self.peak = [], 0, 0, 0, 0

    async def _handle_request(self, request):
        path = request.path
        wire = "anthropic" if path.endswith("/messages") else "gemini" if "generateContent" in path else "openai"
        call = Call(self.count, wire, {}, dict(request.headers))
        self.count += 1
        call.body = await request.json()
        if self.keep_calls:
            self.calls.append(call)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            result = self.respond(call)
            if not getattr(result, "is_immediate", False):
                await self.gate.wait()
                async with self._slots:
                    await asyncio.sleep(600 if result == HANG else self.latency)
        finally:
            self.active -= 1
        if result == DROP:
            request.transport.abort()
            return web.Response()
        if isinstance(result, HttpError):
            error = {"error": {"message": result.message, "code": result.status}}
            return web.json_response(error, status=result.status, headers=result.headers)
        self.answered_count += 1
        return web.json_response(_encode_answer(call, result) if isinstance(result, Answer) else result)

    async def _start_server(self):
        app = web.Application(client_max_size=10_000_000)
        app.router.add_post("/{path:.*}", self._handle_request)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._start_server())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

"""A made-up site on loopback, in a process of its own, cheap enough not to be what is measured."""

import asyncio
import multiprocessing
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

_LETTERS = "ابپتجچدرزسشفکگلمنوهی"


@contextmanager
def serving(pages: int, latency: float) -> Iterator[str]:
    """The site's start URL. Every reply takes `latency` seconds."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        context = multiprocessing.get_context("spawn")
        ready = context.Event()
        process = context.Process(target=_serve, args=(listener, pages, latency, ready))
        process.start()
        try:
            if not ready.wait(120):
                raise TimeoutError("the benchmark's site did not start")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/page/0"
        finally:
            process.terminate()
            process.join()


def _replies(pages: int) -> dict[bytes, bytes]:
    """Each page has 400 words, a menu of 10 links, and 15 links of its own."""
    dice = random.Random(0)
    words = ["".join(dice.choices(_LETTERS, k=dice.randint(2, 7))) for _ in range(20_000)]
    replies = {}
    for number in range(pages):
        children = range(5 * number + 1, min(5 * number + 6, pages))
        targets = [*range(10), *children, *dice.choices(range(pages), k=10)]
        menu = "".join(f'<li><a href="/page/{n}">{words[n % 20_000]}</a></li>' for n in targets)
        text = "".join(f"<p>{' '.join(dice.choices(words, k=50))}</p>" for _ in range(8))
        html = f"<title>{dice.choice(words)}</title><nav><ul>{menu}</ul></nav><main>{text}</main>"
        replies[f"/page/{number}".encode()] = _reply("200 OK", html.encode())
    return replies


def _reply(status: str, body: bytes) -> bytes:
    headers = f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}"
    return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body


def _serve(listener: socket.socket, pages: int, latency: float, ready) -> None:
    replies, missing = _replies(pages), _reply("404 Not Found", b"")

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while request := await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(latency)
                writer.write(replies.get(request.split()[1], missing))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def listen() -> None:
        server = await asyncio.start_server(converse, sock=listener, backlog=1024)
        ready.set()
        await server.serve_forever()

    asyncio.run(listen())

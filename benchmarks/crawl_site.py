"""A made-up site on loopback, in a process of its own, cheap enough not to be what is measured."""

import asyncio
import multiprocessing
import random
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_LETTERS = "ابپتجچدرزسشفکگلمنوهی"


@contextmanager
def serving(pages: int, latency: float) -> Iterator[str]:
    """The site's start URL. Every reply takes `latency` seconds."""
    with serving_hosts(pages, latency, hosts=1, paragraphs=8) as ([url], _):
        yield url


@contextmanager
def serving_hosts(
    pages: int, latency: float, hosts: int, paragraphs: int
) -> Iterator[tuple[list[str], int | None]]:
    """A start URL for each host, among which the pages are dealt; and the server's process id."""
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1024))
            for _ in range(hosts)
        ]
        context = multiprocessing.get_context("spawn")
        ready = context.Event()
        process = context.Process(
            target=_serve, args=(listeners, pages, paragraphs, latency, ready)
        )
        process.start()
        try:
            if not ready.wait(120):
                raise TimeoutError("the benchmark's site did not start")
            yield (
                [f"{origin}/page/{n}" for n, origin in enumerate(_origins(listeners))],
                process.pid,
            )
        finally:
            process.terminate()
            process.join()


def _origins(listeners: list[socket.socket]) -> list[str]:
    return [f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def _replies(pages: int, paragraphs: int, origins: list[str]) -> dict[bytes, bytes]:
    """Each page has paragraphs of 50 words, a menu of 10 links, and 15 links of its own."""
    dice = random.Random(0)
    words = ["".join(dice.choices(_LETTERS, k=dice.randint(2, 7))) for _ in range(20_000)]
    replies = {}
    for number in range(pages):
        children = range(5 * number + 1, min(5 * number + 6, pages))
        targets = [*range(10), *children, *dice.choices(range(pages), k=10)]
        links = ((f"{origins[n % len(origins)]}/page/{n}", words[n % 20_000]) for n in targets)
        menu = "".join(f'<li><a href="{url}">{label}</a></li>' for url, label in links)
        text = "".join(f"<p>{' '.join(dice.choices(words, k=50))}</p>" for _ in range(paragraphs))
        html = f"<title>{dice.choice(words)}</title><nav><ul>{menu}</ul></nav><main>{text}</main>"
        replies[f"/page/{number}".encode()] = _reply("200 OK", html.encode())
    return replies


def _reply(status: str, body: bytes) -> bytes:
    headers = f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}"
    return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body


def _serve(
    listeners: list[socket.socket], pages: int, paragraphs: int, latency: float, ready
) -> None:
    replies, missing = (
        _replies(pages, paragraphs, _origins(listeners)),
        _reply("404 Not Found", b""),
    )

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while request := await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(latency)
                writer.write(replies.get(request.split()[1], missing))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def listen() -> None:
        servers = [await asyncio.start_server(converse, sock=s, backlog=1024) for s in listeners]
        ready.set()
        await servers[0].serve_forever()

    asyncio.run(listen())

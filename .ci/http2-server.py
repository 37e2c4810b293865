"""An HTTP/2 server that misbehaves on request: python3 http2-server.py PORT CERTIFICATE KEY

It reads no headers. A request's body is "<behaviour> <name>", and the answer is the number of its connection. The
behaviour "count" answers how often the name was processed instead.
"""

import collections
import itertools
import socket
import ssl
import struct
import sys
import threading

DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS, ACK = 1, 4, 1
NO_ERROR, INTERNAL_ERROR, REFUSED_STREAM = 0, 2, 7
STATUS_200, STATUS_103 = b"\x88", b"\x08\x03103"

seen, processed = collections.Counter(), collections.Counter()


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def answer(stream, value):
    return frame(HEADERS, END_HEADERS, stream, STATUS_200) + frame(DATA, END_STREAM, stream, str(value).encode())


def reset(stream, code):
    return frame(RST_STREAM, 0, stream, struct.pack(">I", code))


def goaway(last_stream):
    return frame(GOAWAY, 0, 0, struct.pack(">II", max(last_stream, 0), NO_ERROR))


def react(body, stream, number):
    """Returns the bytes to send, and what then becomes of the connection."""
    behaviour, _, name = body.decode().partition(" ")
    if behaviour == "count":
        return answer(stream, processed[name]), "open"
    seen[name] += 1
    if behaviour == "refuse-always" or (behaviour == "refuse" and seen[name] <= 2):
        return reset(stream, REFUSED_STREAM), "open"
    if behaviour == "turn-away" and seen[name] <= 2:
        return goaway(stream - 2), "silent"
    processed[name] += 1
    head = frame(HEADERS, END_HEADERS, stream, STATUS_200)
    part = head + frame(DATA, 0, stream, b"part")
    return {
        "drop": (b"", "closed"),
        "accept-and-drop": (goaway(stream), "closed"),
        "reset": (reset(stream, INTERNAL_ERROR), "open"),
        "reset-and-leave": (reset(stream, INTERNAL_ERROR) + goaway(stream), "silent"),
        "hint-and-refuse": (frame(HEADERS, END_HEADERS, stream, STATUS_103) + reset(stream, REFUSED_STREAM), "open"),
        "head-and-refuse": (head + reset(stream, REFUSED_STREAM), "open"),
        "part-and-refuse": (part + reset(stream, REFUSED_STREAM), "open"),
        "part-and-turn-away": (part + goaway(stream - 2), "closed"),
        "hold": (b"", "open"),
        "fall-silent": (answer(stream, number), "silent"),
    }.get(behaviour, (answer(stream, number), "open"))


def serve(plain, number):
    try:
        with context.wrap_socket(plain, server_side=True) as peer, peer.makefile("rb") as reader:
            reader.read(24)
            peer.sendall(frame(SETTINGS, 0, 0))
            bodies, state = collections.defaultdict(bytes), "open"
            while state != "closed" and len(head := reader.read(9)) == 9:
                kind, flags, stream = struct.unpack(">BBI", head[3:])
                payload = reader.read(int.from_bytes(head[:3], "big"))
                if state == "silent":
                    continue
                if kind == SETTINGS and not flags & ACK:
                    peer.sendall(frame(SETTINGS, ACK, 0))
                if kind == DATA:
                    bodies[stream] += payload
                if kind in (DATA, HEADERS) and flags & END_STREAM:
                    reply, state = react(bodies.pop(stream, b""), stream, number)
                    peer.sendall(reply)
    except OSError:
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[2], sys.argv[3])
context.set_alpn_protocols(["h2"])
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])), backlog=128)
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
for count in itertools.count(1):
    threading.Thread(target=serve, args=(listener.accept()[0], count), daemon=True).start()

"""A name server for a site that replaces /etc/hosts. It gives the controller's address for each name that it is given."""

import socket
import struct

ADDRESS_QUESTION = b"\0\1\0\1"
ANSWER, NO_SUCH_NAME = 0x8180, 0x8183


def serve(address: str, names: set[str]) -> None:
    known = {b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) for name in names}
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind((address, 53))
    while True:
        query, client = server.recvfrom(512)
        name, _, rest = query[12:].partition(b"\0")
        has_address = name in known and rest[:4] == ADDRESS_QUESTION
        header = query[:2] + struct.pack("!5H", ANSWER if name in known else NO_SUCH_NAME, 1, has_address, 0, 0)
        record = b"\xc0\x0c" + ADDRESS_QUESTION + struct.pack("!IH", 60, 4) + socket.inet_aton(address)
        server.sendto(header + name + b"\0" + rest[:4] + record * has_address, client)

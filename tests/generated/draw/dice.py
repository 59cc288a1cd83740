"""What all cases are made of: names, contents, owners, and what stands at a path."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from model import DEV, FOLDER, MARK, OPS, ROOT, Args, Node, Tree

T = TypeVar("T")

NAMES = ["f", "f", "f", "app.conf", "a b", "é.conf", "-x", "q'\"", "*", ".h", "x;y", "[z]", "{{x}}", "b\\s", "new\nline"]
LINES = ["alpha", "alpha", "beta", "gamma 1", "key=1", "port 22", "#port 22", "# note", "  indented", "\ttab", "", "café", "a.b*", "end "]
BINARY = b"\x00\x01\x02\xfe\xfd\x00alpha\n\x00\x03\x04\x05"
# One byte that is not UTF-8, in enough text to pass for text.
LATIN = b"# written in L'Ha\xff-les-Roses"
BOM = b"\xef\xbb\xbf"

# What stands where a file is expected, and where anything is.
FOR_EDITS = {"file": 76, "missing": 5, "link": 7, "dangling": 1, "folder": 1, "orphan": 2, "linked parent": 4, "hard": 2}
ANYTHING = {"file": 28, "missing": 22, "link": 8, "dangling": 5, "folder": 14, "folder link": 5, "orphan": 8, "linked parent": 4,
            "hard": 2, "loop": 1, "below a file": 1}
FOR_FOLDERS = {"folder": 62, "missing": 12, "orphan": 7, "file": 6, "folder link": 8, "link": 2, "dangling": 2}


class Dice(random.Random):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.tree: Tree = {}
        self.served: Tree = {}
        self.subject: str | None = None

    def chance(self, odds: float) -> bool:
        return self.random() < odds

    def weighted(self, weights: dict[T, int]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, pool: Sequence[T], most: int, least: int = 0) -> list[T]:
        return self.sample(pool, self.randint(least, min(most, len(pool))))

    def options(self, odds: float = 0.2, **choices: Sequence[Any]) -> Args:
        return {key: self.choice(values) for key, values in choices.items() if self.chance(odds)}

    def owner(self, odds: float = 0.2) -> Args:
        return self.options(odds, user=["root", "ops", "ops", "dev", OPS] * 3 + ["nobody-here"], group=["root", "ops", "dev", DEV])

    def content(self, lines: Sequence[str] | None = None) -> bytes:
        rows = [line.encode() for line in (self.some(LINES, 7, 1) if lines is None else lines)]
        shape = self.weighted({"plain": 66, "unended": 12, "crlf": 10, "empty": 4, "binary": 2, "latin": 3, "bom": 2})
        if shape == "latin":
            rows.insert(0, LATIN)
        text = b"".join(row + b"\n" for row in rows)
        odd = {"unended": text[:-1], "crlf": text.replace(b"\n", b"\r\n"), "empty": b"", "binary": BINARY, "bom": BOM + text}
        return odd.get(shape, text)

    def file(self, data: bytes | None = None) -> Node:
        mode = self.weighted({0o644: 12, 0o600: 3, 0o755: 3, 0o640: 1, 0o444: 1, 0o4755: 1})
        return Node("file", self.content() if data is None else data, mode, self.ids())

    def folder(self) -> Node:
        return Node("folder", None, self.weighted({0o755: 8, 0o700: 2, 0o775: 1}), self.ids())

    def ids(self) -> tuple[int, int]:
        return self.weighted({(0, 0): 7, (OPS, OPS): 2, (0, DEV): 1})

    def contents_of_folder(self, path: str, depth: int = 2, links: bool = True) -> Tree:
        tree: Tree = {}
        for name in self.some(["a", "b.log", "c d", "é", "sub", "dir"], 4):
            below = f"{path}/{name}"
            kind = self.weighted({"folder": 8 if name in ("sub", "dir") else 1, "file": 1 if name in ("sub", "dir") else 8, "link": int(links)})
            if kind == "folder":
                tree |= {below: self.folder()} | (self.contents_of_folder(below, depth - 1, links) if depth else {})
            elif kind == "link":
                tree[below] = Node("link", self.choice([other for other in ("a", "sub", "nowhere") if other < name] or ["nowhere"]))
            else:
                tree[below] = self.file(self.choice([b"one\n", b"one\n", b"two", b"", b"a\r\nb\r\n", BINARY]))
        return tree

    def place(self, odds: dict[str, int], data: bytes | None = None, name: str | None = None) -> str:
        """Puts something, or nothing, at a new path, and returns that."""
        name = name or self.choice(NAMES)
        kind, real = self.weighted(odds), f"{name}.real"
        self.subject = real if kind in ("link", "dangling") else name
        match kind:
            case "file" | "hard":
                self.tree[name] = self.file(data)
                if kind == "hard":
                    self.tree[f"{name}.twin"] = Node("hard", name)
            case "folder":
                self.tree |= {name: self.folder()} | self.contents_of_folder(name)
            case "link" | "dangling" | "folder link":
                beside = real.rpartition("/")[2]
                self.tree[name] = Node("link", self.choice([beside, f"{ROOT}/{real}"]), owner=self.ids())
                if kind == "link":
                    self.tree[real] = self.file(data)
                elif kind == "folder link":
                    self.tree |= {real: self.folder()} | self.contents_of_folder(real)
            case "loop":
                self.tree[name] = Node("link", name)
            case "pipe":
                self.tree[name] = Node("pipe")
            case "orphan":
                name = self.subject = f"no/such/{name}"
            case "linked parent":
                self.subject = f"there/{name}"
                self.tree |= {"there": FOLDER, "here": Node("link", "there"), self.subject: self.file(data)}
                name = f"here/{name}"
            case "below a file":
                self.tree["plain"] = self.file()
                name = self.subject = f"plain/{name}"
        return f"{ROOT}/{name}"

    def serve(self, name: str, node: Node) -> str:
        self.served[name] = node
        return f"salt://{MARK}/{name}"

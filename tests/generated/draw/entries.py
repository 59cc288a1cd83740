"""The `file` states that make, replace or remove whole files, links and folders."""

import base64
import hashlib

from model import FILE_ROOT, FOLDER, MARK, ROOT, TOUCHED, Args

from .dice import ANYTHING, FOR_EDITS, FOR_FOLDERS, Dice

MODES = ["0644", "644", 600, "0755", "0440", "2755"]
FOLDER_MODES = ["0755", 700, "0750", "2775"]
PATTERNS = ["*.log", "a", "sub", "sub/*", "E@^(a|é)$", ["a", "c d"]]
YES = [True, True, True, False]


def managed(dice: Dice) -> Args:
    data = dice.content()
    args: Args = {"name": dice.place(ANYTHING, data if dice.chance(0.3) else None)}
    match dice.weighted({"contents": 4, "served": 3, "local": 2, "template": 1, "nothing": 1}):
        case "contents":
            texts = ["alpha", "alpha\n", "a\nb\n\n", "a\r\nb\r\n", "", "café", ["a", "b"], ["a\n", 1], 5, data.decode("ascii", "ignore").replace("\0", "")]
            args |= {"contents": dice.choice(texts)} | dice.options(0.15, contents_newline=[False], allow_empty=[False])
        case "served":
            source = dice.serve("source", dice.file(data))
            args["source"] = dice.choice([source] * 6 + [[f"salt://{MARK}/none", source], f"salt://{MARK}/none"])
        case "local":
            dice.serve("source", dice.file(data))
            args["source"] = dice.choice(["", "file://"]) + f"{FILE_ROOT}/{MARK}/source"
            args |= dice.options(source_hash=[f"sha256={hashlib.sha256(data).hexdigest()}"] * 3 + ["md5=" + "0" * 32])
        case "template":
            text = dice.choice([b"{{ word }}\n", b"{{ word }}", b"{% for n in [1, 2] %}\n{{ n }}\n{% endfor %}\n", b"a\r\n{{ word }}\r\n", b"{{ lost }}\n"])
            args |= {"source": dice.serve("source", dice.file(text)), "template": "jinja", "context": {"word": "café"}}
    return args | dice.owner() | dice.options(0.3, mode=[*MODES, "keep"] if "source" in args else MODES, makedirs=YES) | dice.options(
        0.08, replace=[False], create=[False], follow_symlinks=[False], show_changes=[False], dir_mode=FOLDER_MODES,
        check_cmd=["grep -q alpha", "test -s"])


def directory(dice: Dice) -> Args:
    args = {"name": dice.place(FOR_FOLDERS) + "/" * dice.chance(0.1)} | dice.owner(0.35)
    args |= dice.options(0.3, makedirs=YES, clean=YES) | dice.options(0.4, **{dice.choice(["mode", "dir_mode"]): FOLDER_MODES})
    if dice.chance(0.4):
        kinds = [kind for kind in ("user", "group") if kind in args and dice.chance(0.8)] + ["mode"] * dice.chance(0.7)
        args |= {"recurse": kinds + dice.some(["ignore_files", "ignore_dirs", "silent"], 1)} | dice.options(0.4, file_mode=MODES)
        args |= dice.options(0.15, max_depth=[0, 1], children_only=[True])
    if args.get("clean"):
        args |= dice.options(0.4, exclude_pat=PATTERNS)
    return args | dice.options(0.1, force=[True], backupname=[f"{ROOT}/kept"], allow_symlink=[False], follow_symlinks=[True])


def recurse(dice: Dice) -> Args:
    dice.served |= {"tree": FOLDER} | dice.contents_of_folder("tree", links=dice.chance(0.3))
    dice.served.setdefault("tree/a", dice.file(b"one\n"))
    args = {"name": dice.place(FOR_FOLDERS), "source": f"salt://{MARK}/tree"} | dice.owner() | dice.options(0.3, clean=YES)
    return args | dice.options(0.12, file_mode=[*MODES, "keep"], dir_mode=FOLDER_MODES, include_empty=[True], keep_symlinks=[True],
                               exclude_pat=PATTERNS, include_pat=PATTERNS, maxdepth=[0, 1], replace=[False])


def symlink(dice: Dice) -> Args:
    name = dice.place(ANYTHING)
    dice.tree["goal"] = dice.file()
    target = dice.choice([f"{ROOT}/goal", "goal", "nowhere", f"{name}.real", f"{name}.real", f"{name}.real/"])
    if dice.chance(0.1):
        dice.tree["kept"] = dice.file()
    return {"name": name, "target": target} | dice.owner() | dice.options(0.3, force=YES, makedirs=YES) | dice.options(
        0.12, backupname=["kept", f"{ROOT}/kept"], atomic=[True], mode=FOLDER_MODES, inherit_user_and_group=[True])


def other_end(dice: Dice) -> str:
    return dice.place({"file": 12, "folder": 5, "link": 2, "folder link": 1, "missing": 1, "dangling": 1}, name="origin")


def hardlink(dice: Dice) -> Args:
    target = other_end(dice)
    name = dice.place(ANYTHING)
    return {"name": name, "target": f"{name}.twin" if dice.chance(0.1) else target} | dice.options(0.4, force=YES, makedirs=YES)


def copy(dice: Dice) -> Args:
    args = {"source": other_end(dice), "name": dice.place(ANYTHING)} | dice.owner()
    return args | dice.options(0.4, force=YES, makedirs=YES) | dice.options(preserve=[True], mode=MODES, subdir=[True])


def rename(dice: Dice) -> Args:
    source, name = other_end(dice), dice.place(ANYTHING | {"hard": 8})
    return {"source": f"{name}.twin" if dice.chance(0.2) else source, "name": name} | dice.options(0.4, force=YES, makedirs=YES)


def at_path(dice: Dice) -> Args:
    return {"name": dice.place(ANYTHING | {"pipe": 2}) + "/" * dice.chance(0.05)}


def touch(dice: Dice) -> Args:
    return {"name": dice.place(ANYTHING)} | dice.options(0.3, makedirs=YES, mtime=[TOUCHED], atime=[TOUCHED])


def tidied(dice: Dice) -> Args:
    name = dice.place(FOR_FOLDERS)
    dice.tree = {path: node._replace(days_old=dice.choice([0, 3, 30])) for path, node in dice.tree.items()}
    return {"name": name, "time_comparison": "mtime"} | dice.options(0.5, age=[2, 10], size=[4, "1K"]) | dice.options(
        matches=[[r".*\.log"], ["a", "s.b"]], exclude=[["a"], ["sub"]], rmdirs=[True], rmlinks=[False], age_size_logical_operator=["AND"])


def pruned(dice: Dice) -> Args:
    return {"name": dice.place(FOR_FOLDERS)} | dice.options(0.4, recurse=YES, ignore_errors=YES)


def serialize(dice: Dice) -> Args:
    serializer = dice.choice(["yaml", "json"])
    held = {"yaml": [b"a: 1\n", b"a: 1\nb:\n  c: x\n", b"z: [1, 2]\n", b"", b"a: [\n"], "json": [b'{"a": 1}', b'{\n  "a": 1\n}\n', b'{"b": {"d": 2}}', b"{"]}
    values = [1, 1, "x", "on", "1", "", "café", "a: b", "two\nlines", None, True, 1.5, [], [1, "x"], {"c": "x"}, {"c": {"d": [{"e": 1}]}}]
    args = {"name": dice.place(FOR_EDITS | {"missing": 30}, dice.choice(held[serializer])), "serializer": serializer,
            "dataset": {key: dice.choice(values) for key in dice.some(["a", "b", "k y"], 3, 1)}}
    return args | dice.owner(0.1) | dice.options(0.3, merge_if_exists=[True]) | dice.options(0.1, mode=MODES, makedirs=YES, create=[False])


def decode(dice: Dice) -> Args:
    data = dice.content() or b"x"
    return {"name": dice.place(FOR_EDITS | {"missing": 30}, data if dice.chance(0.3) else None), "encoded_data": base64.b64encode(data).decode()}


def mknod(dice: Dice) -> Args:
    name = dice.place({"missing": 5, "pipe": 5, "file": 1, "orphan": 1})
    return {"name": name, "ntype": "p"} | dice.owner() | dice.options(0.4, mode=["0644", "0600"])


STATES = {
    "file.managed": (10, managed), "file.directory": (6, directory), "file.recurse": (3, recurse), "file.symlink": (4, symlink),
    "file.hardlink": (2, hardlink), "file.copy": (3, copy), "file.rename": (2, rename), "file.absent": (2, at_path),
    "file.exists": (1, at_path), "file.missing": (1, at_path), "file.touch": (1, touch), "file.tidied": (2, tidied),
    "file.pruned": (1, pruned), "file.serialize": (3, serialize), "file.decode": (1, decode), "file.mknod": (1, mknod),
}

"""`archive.extracted`, into folders that hold none, some or all of the members."""

from model import FILE_ROOT, MARK, ROOT, Args, Node

from .dice import Dice


def extracted(dice: Dice) -> Args:
    name = dice.choice(["it.tar", "it.tar.gz", "it.tar.gz", "it.tar.bz2", "it.zip", "it.zip"])
    members = {"top": dice.folder()} | dice.contents_of_folder("top", links=not name.endswith(".zip"))
    members.setdefault("top/a", dice.file(b"one\n"))
    if dice.chance(0.15):
        members["loose"] = dice.file(b"loose\n")
    if dice.chance(0.1):
        members = {path: node for path, node in members.items() if node.kind != "folder"} or members
    folder = dice.choice(["out", "o t", "é", "no/such/out"])
    match dice.weighted({"nothing": 5, "all": 2, "some": 2, "others": 3, "a file": 1}):
        case "all":
            dice.tree |= {f"{folder}/{path}": node for path, node in members.items()}
        case "some":
            dice.tree |= {f"{folder}/{path}": node._replace(data=b"edited") if node.kind == "file" else node
                          for path, node in members.items() if dice.chance(0.7)}
        case "others":
            dice.tree |= dice.contents_of_folder(f"{folder}/top") | {f"{folder}/mine": dice.file()}
        case "a file":
            dice.tree[dice.choice([folder, f"{folder}/top"])] = dice.file()
    served = dice.serve(name, Node("archive", members))
    args = {"name": f"{ROOT}/{folder}", "source": dice.choice([served, f"{FILE_ROOT}/{MARK}/{name}"])} | dice.owner(0.15)
    args |= dice.options(0.7 if "loose" in members else 0.1, enforce_toplevel=[False])
    return args | dice.options(0.12, overwrite=[True], force=[True], clean=[True]) | dice.options(
        0.05, clean_parent=[True], if_missing=[f"{ROOT}/{folder}/top"], trim_output=[1], extract_perms=[False])


STATES = {"archive.extracted": (5, extracted)}

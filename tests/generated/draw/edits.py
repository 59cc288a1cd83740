"""The states that edit part of a text file."""

from model import Args

from .dice import FOR_EDITS, LINES, Dice

TEXTS = ["alpha", "beta", "new", "port 22", "port  22", "indented", "  new", "café", "a.b*", "one\ntwo", "alpha\nbeta\n", "new\n"]
FINDERS = ["alpha", "beta", "^gamma", "port", r"^port \d+$", "indented", "caf", "a.b*", "nowhere", "key=.*"]
START, END = "#-- start managed zone --", "#-- end managed zone --"


def replace(dice: Dice) -> Args:
    pattern, repl = dice.choice([
        ("alpha", "omega"), ("alpha", "alpha"), (r"^port \d+$", "port 2222"), (r"^#?port .*", "port 22"), (r"(\w+)=(\d)", r"\2=\1"),
        (r"(?P<k>key)=.*", r"\g<k>=2"), (r"^\s+", ""), ("a", "é"), ("café", "tea"), (r"^beta\n", ""), ("ALPHA", "x"), ("nowhere", "beta"),
        (r"[ \t]+$", ""), ("^", "> "), (r"\d*", "N"), ("gamma", r"a\tb"), ("gamma", 5), (r"alpha.beta", "both"), ("(", "x"), ("beta", r"\9"),
    ])
    args = {"name": dice.place(FOR_EDITS), "pattern": pattern, "repl": repl}
    args |= dice.options(0.4, **{dice.choice(["append_if_not_found", "prepend_if_not_found"]): [True]})
    return args | dice.options(0.12, count=[1, 2], flags=[["IGNORECASE", "MULTILINE"], ["DOTALL"], 0], not_found_content=["added", "beta"],
                               backup=[False, ".old"], show_changes=[False], ignore_if_missing=[True], backslash_literal=[True])


def line(dice: Dice) -> Args:
    lines = dice.some(LINES, 7, 2)
    finders = FINDERS + [it for it in lines if it.strip()] * 4
    mode = dice.choice(["ensure", "insert", "replace", "delete"])
    args = {"name": dice.place(FOR_EDITS, dice.content(lines)), "mode": mode, "content": dice.choice(TEXTS)}
    if mode in ("replace", "delete"):
        args |= dice.options(0.8, match=finders)
    else:
        args |= dice.options(0.55, before=finders, after=finders) | dice.options(0.3 * (mode == "insert"), location=["start", "end"])
    return args | dice.options(0.1, indent=[False], create=[True], backup=[True], show_changes=[False], file_mode=["0600"], user=["ops"])


def blockreplace(dice: Dice) -> Args:
    start, end = dice.choice([(START, END), ("# BEGIN web1", "# END web1")])
    blocks = {"none": [], "whole": [start, *dice.some(["old", "new", ""], 2), end], "unclosed": [start, "old"], "unopened": [end],
              "indented": [f"  {start}", "old", f"  {end}"], "longer": [f"{start}0", "old", f"{end}0"], "twice": [start, "old", end] * 2}
    block = blocks[dice.weighted({"none": 8, "whole": 12, "unclosed": 1, "unopened": 1, "indented": 1, "longer": int(start != START), "twice": 1})]
    args = {"name": dice.place(FOR_EDITS, dice.content(dice.some(LINES, 3) + block + dice.some(LINES, 2))), "marker_start": start, "marker_end": end,
            "content": dice.choice(["new", "new\n", "one\ntwo", "", "café\n\n", "a\r\nb"])}
    args |= dice.choice([{}, {"append_if_not_found": True}, {"prepend_if_not_found": True},
                         {"insert_before_match": dice.choice(FINDERS)}, {"insert_after_match": dice.choice(FINDERS)}])
    return args | dice.options(0.15, append_newline=[True, False], backup=[False, ".old"], show_changes=[False])


def marking(dice: Dice) -> Args:
    lines = dice.some(["alpha", "#alpha", "# beta", "beta", "port 22", "#port 22", ";port 23", "  indented", "##gamma", "café", "", "x alpha"], 6, 1)
    regex = dice.choice(["alpha", "^alpha$", "^beta", r"^port \d+", "port", "indented", "gamma", "café", "nowhere", ".*alpha"])
    return {"name": dice.place(FOR_EDITS, dice.content(lines)), "regex": regex} | dice.options(0.15, char=[";"], backup=[False, ".old"])


def comment(dice: Dice) -> Args:
    return marking(dice) | dice.options(ignore_missing=[True])


def addition(dice: Dice) -> Args:
    args: Args = {"name": dice.place(FOR_EDITS | {"missing": 10, "orphan": 5})}
    if dice.chance(0.15):
        args["source"] = dice.serve("source", dice.file(dice.choice([b"alpha\n", b"{{ 1 + 1 }}\nnew", b"new\n\nlines\n"])))
    else:
        args["text"] = dice.choice(TEXTS) if dice.chance(0.6) else dice.some(TEXTS, 3, 1)
    return args | dice.options(makedirs=[True]) | dice.options(0.1, show_changes=[False])


def append(dice: Dice) -> Args:
    return addition(dice) | dice.options(ignore_whitespace=[False])


def prepend(dice: Dice) -> Args:
    return addition(dice) | dice.options(header=[True])


def keyvalue(dice: Dice) -> Args:
    separator = dice.choice(["=", "=", " ", ": "])
    pool = ["key=1", "key=2", "Key=ON", "#key=3", "# port=22", "port=22", "portal=x", "name=café", "alpha", "", "  deep=1"]
    lines = [it.replace("=", separator) for it in dice.some(pool, 6, 1)] + ["wide = 1"] * (separator == "=" and dice.chance(0.1))
    values = {key: dice.choice([1, "1", "on", 22, "café", "a b"]) for key in dice.some(["key", "key", "port", "name", "new", "deep", "wide"], 2, 1)}
    key = next(iter(values))
    args = {"name": dice.place(FOR_EDITS, dice.content(lines)), "separator": separator}
    args |= {"key_values": values} if dice.chance(0.5) else {"key": key, "value": values[key]}
    args |= dice.options(0.5, **{dice.choice(["append_if_not_found", "prepend_if_not_found"]): [True]})
    return args | dice.options(0.12, count=[2, -1], uncomment=["#", "# "], key_ignore_case=[True], value_ignore_case=[True], prune=[True],
                               show_changes=[False], ignore_if_missing=[True], create_if_missing=[True])


def ini_file(dice: Dice) -> Args:
    separator = dice.choice(["=", "=", "=", ":"])
    lines = dice.some(["top = 1", "# head"], 2)
    for section in dice.some(["main", "a b", "other"], 3):
        settings = dice.some(["key = 1", "port=22", "name = café", "empty =", "# note", "; remark", "#new = 0", "long = a\n  b", "flag", "key = 2"], 4)
        lines += [f"[{section}]", *settings] + [""] * dice.chance(0.5)
    lines = [part for it in lines for part in it.replace("=", separator).split("\n")]
    return {"name": dice.place(FOR_EDITS, dice.content(lines))} | ({} if separator == "=" else {"separator": separator})


def options_present(dice: Dice) -> Args:
    def settings() -> Args:
        return {key: dice.choice([1, "1", 22, "café", "", True, "a b"]) for key in dice.some(["key", "port", "new", "name", "long"], 3, 1)}

    sections = {name: settings() for name in dice.some(["main", "a b", "fresh"], 2, 1)} | dice.options(top=[1, "x"])
    return ini_file(dice) | {"sections": sections} | dice.options(0.15, strict=[True], no_spaces=[True])


def options_absent(dice: Dice) -> Args:
    keys = ["key", "port", "new", "empty", "long", "top"]
    return ini_file(dice) | {"sections": {name: dice.some(keys, 3, 1) for name in dice.some(["main", "a b", "fresh"], 2, 1)}}


def sections(dice: Dice) -> Args:
    return ini_file(dice) | {"sections": dice.some(["main", "a b", "fresh"], 2, 1)}


STATES = {
    "file.replace": (6, replace), "file.line": (6, line), "file.blockreplace": (4, blockreplace), "file.comment": (2, comment),
    "file.uncomment": (2, marking), "file.append": (3, append), "file.prepend": (2, prepend), "file.keyvalue": (4, keyvalue),
    "ini.options_present": (3, options_present), "ini.options_absent": (2, options_absent),
    "ini.sections_present": (1, sections), "ini.sections_absent": (1, sections),
}

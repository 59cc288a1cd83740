"""Edits of text files."""

import re
from dataclasses import replace

from draw.dice import BINARY, BOM
from model import ROOT

from .comparison import Comparison, rule, text_at

EDITS = ("file.replace", "file.line", "file.blockreplace", "file.comment", "file.uncomment", "file.append", "file.prepend",
         "file.keyvalue", "ini.*")
UNUSUAL_TEXT = "An edit of a file with CRLF, a byte order mark, or bytes that are not UTF-8"


def written(c: Comparison) -> bytes:
    return text_at(c.brine.disk, c.case.subject)


@rule("Edits (`file.replace`, `append`, `keyvalue`, `ini`)", *EDITS, "file.decode")
def hard_link_keeps_old_content(c: Comparison) -> Comparison | None:
    other = f"{c.case.subject}.twin"
    if other not in c.case.tree or c.brine.disk.get(other) != c.start[other]._replace(names=1):
        return None
    tree, disk = ({path: node for path, node in it.items() if path != other} for it in (c.case.tree, c.brine.disk))
    return c.twin(replace(c.case, tree=tree), replace(c.brine, disk=disk))


@rule(UNUSUAL_TEXT, *EDITS)
def crlf_is_kept(c: Comparison) -> Comparison | None:
    if b"\r\n" in c.text and not re.search(rb"(?<!\r)\n", written(c)):
        return c.seen_through(lambda data: data.replace(b"\r\n", b"\n"), lambda diff: diff.replace("\r\n", "\n"))
    return None


@rule(UNUSUAL_TEXT, *EDITS)
def byte_order_mark_is_kept(c: Comparison) -> Comparison | None:
    if c.text.startswith(BOM) and written(c).startswith(BOM):
        # A diff aligns the lines in another way if the first one has the mark.
        return c.seen_through(lambda data: data.removeprefix(BOM)).whatever_the_diff()
    return None


@rule(UNUSUAL_TEXT, *EDITS)
def other_bytes_are_kept(c: Comparison) -> Comparison | None:
    if b"\xff" in c.text and "ÿ".encode() not in written(c):
        return c.seen_through(lambda data: data.replace(b"\xff", b"~"), lambda diff: diff.replace("ÿ", "~"))
    return None


@rule("A line added after a last line that has no ending", "file.keyvalue", "file.blockreplace")
def last_line_is_ended_first(c: Comparison) -> Comparison | None:
    if not c.text or c.text.endswith(b"\n") or not written(c).endswith(b"\n"):
        return None
    return c.seen_through(lambda data: data.removesuffix(b"\n") + b"\n").whatever_the_diff()


@rule("`file.line` with `before`, where the last line has no ending", "file.line")
def last_line_is_no_neighbour(c: Comparison) -> Comparison | None:
    last = c.text.rpartition(b"\n")[2].decode(errors="replace")
    if "before" not in c.args or not last or not (last[0].isspace() or last == c.args.get("content", "").rstrip("\n")):
        return None
    return c.seen_through(lambda data: data + b"\n").whatever_the_diff()


@rule("`file.blockreplace`", "file.blockreplace")
def longer_marker_is_another_block(c: Comparison) -> Comparison | None:
    if b"web10" not in c.text:
        return None
    return c.seen_through(lambda data: data.replace(b"web10", b"other"), lambda diff: diff.replace("web10", "other"))


@rule("`file.blockreplace`", "file.blockreplace")
def text_before_closing_marker_is_kept(c: Comparison) -> Comparison | None:
    end = c.args.get("marker_end", "")
    if f"  {end}".encode() not in c.text:
        return None
    return c.seen_through(lambda data: data.replace(f"  {end}".encode(), end.encode())).whatever_the_diff()


@rule("`file.keyvalue`", "file.keyvalue")
def spaces_around_separator(c: Comparison) -> Comparison | None:
    if b"wide = " not in c.text:
        return None
    return c.seen_through(lambda data: data.replace(b"wide = ", b"wide="), lambda diff: diff.replace("wide = ", "wide="))


@rule("`file.keyvalue` of an indented key", "file.keyvalue")
def indentation_is_kept(c: Comparison) -> Comparison | None:
    if b"  deep" not in c.text or re.search(rb"(?m)^deep", written(c)) and b"  deep" not in written(c):
        return None
    return c.seen_through(lambda data: data.replace(b"  deep", b"deep"), lambda diff: diff.replace("-   deep", "- deep").replace("+   deep", "+ deep"))


@rule("`file.comment`", "file.comment")
def comment_gets_no_second_mark(c: Comparison) -> Comparison | None:
    mark = c.args.get("char", "#").encode()
    if not re.search(b"(?m)^" + mark + b"alpha", c.text) or not c.args["regex"].startswith(".*"):
        return None
    if re.search(b"(?m)^alpha", c.text):
        return c.apart_from(lambda data: data.replace(mark * 2, mark)).whatever_the_diff()
    return c.seen_through(lambda data: data.replace(mark + b"alpha", mark + b"other")).whatever_the_diff()


@rule("`file.comment` of a line that has white space after its mark", "file.comment")
def spaced_comment_is_one(c: Comparison) -> Comparison | None:
    spaced = re.escape(c.args.get("char", "#")) + "[ \t]+" + c.args["regex"].lstrip("^")
    return c.agreed(c.salt_failed("Pattern not found") and re.search(spaced.encode(), c.text) and c.brine_rested())


@rule("A dry run of `file.prepend` with `header`", "file.prepend")
def header_is_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if c.args.get("header") and c.brine_rested() else None


@rule("An edit of a binary file", *EDITS)
def binary_is_refused(c: Comparison) -> Comparison | None:
    return c.agreed(c.text == BINARY and c.brine_refused("binary file"))


@rule("`ini.sections_present`", "ini.sections_present")
def sections_are_added(c: Comparison) -> Comparison | None:
    if not c.salt_failed("unexpected keyword argument 'section'"):
        return None
    state = c.case.with_args(sections={name: {} for name in c.args["sections"]}).states[0]
    return c.twin(replace(c.case, states=[state._replace(function="ini.options_present")]))


def last_of_each_key(data: bytes) -> bytes:
    sections = re.split(rb"(?m)^(?=\[)", data)
    for at, section in enumerate(sections):
        found = re.findall(rb"(?m)^key\b.*\n?", section)
        if len(found) == 2:
            before, _, rest = section.partition(found[0])
            sections[at] = before + found[1].removesuffix(b"\n") + b"\n" + rest.replace(found[1], b"", 1)
    return b"".join(sections)


@rule("A key that an INI section repeats", "ini.*")
def repeated_key_is_kept(c: Comparison) -> Comparison | None:
    return c.apart_from(last_of_each_key) if last_of_each_key(c.text) != c.text else None


@rule("`ini.options_absent` of a section that is not there", "ini.options_absent")
def top_level_key_is_not_the_sections(c: Comparison) -> Comparison | None:
    sections = {name: [f"{key}-absent" if f"[{name}]".encode() not in c.text else key for key in keys] for name, keys in c.args["sections"].items()}
    return c.twin(c.case.with_args(sections=sections))


@rule("Removing an empty INI value or section", "ini.options_absent", "ini.sections_absent")
def empty_removal_is_reported(c: Comparison) -> Comparison | None:
    if c.case.test:
        is_missed = any("empty" in keys for keys in c.args["sections"].values()) if c.case.function == "ini.options_absent" else False
        return c.agreed(is_missed and "Deleted key empty" in c.brine.only.comment and b"empty" in c.text
                        and c.brine == c.salt.with_result(result=None))
    filled = {name: {key: value for key, value in keys.items() if value or c.case.function == "ini.sections_absent"}
              for name, keys in c.brine.only.changes.items()}
    return replace(c, brine=c.brine.with_result(changes={name: keys for name, keys in filled.items() if keys}))


@rule("The diff of `file.line` with several lines of `content`", "file.line")
def each_line_is_marked(c: Comparison) -> Comparison | None:
    return c.whatever_the_diff() if "\n" in c.args["content"].rstrip("\n") else None


@rule("`file.blockreplace` of a link", "file.blockreplace")
def link_stays_a_link(c: Comparison) -> Comparison | None:
    return c.twin(c.case.with_args(name=f"{ROOT}/{c.real(c.path())}")) if c.kind_at(c.path()) == "link" else None


@rule("The backup of `file.line`, `comment` and their kin", *EDITS)
def backup_has_the_files_owner(c: Comparison) -> Comparison | None:
    copies = {path: node._replace(owner=c.brine.disk[path].owner) for path, node in c.salt.disk.items()
              if path not in c.start and path.endswith((".bak", ".old", ".TIME")) and path in c.brine.disk
              and c.brine.disk[path].owner == c.brine.disk[c.case.subject].owner}
    return replace(c, salt=replace(c.salt, disk=c.salt.disk | copies))


@rule("`file.replace` that adds a missing text, with `flags` that lack `MULTILINE`", "file.replace")
def text_is_added_once(c: Comparison) -> Comparison | None:
    added = str(c.args.get("not_found_content", c.args["repl"])).encode()
    return c.agreed(c.args.get("flags") in (0, ["DOTALL"]) and c.args.keys() & {"append_if_not_found", "prepend_if_not_found"}
                    and added in [b"", *c.text.splitlines()] and c.brine_rested())


@rule("`ini.options_absent` of a file that is not there", "ini.options_absent", "ini.sections_absent")
def no_empty_file_is_made(c: Comparison) -> Comparison | None:
    return c.agreed(c.case.subject not in c.start and not text_at(c.salt.disk, c.case.subject) and c.brine_rested())


@rule("An edit of a set-ID file", *EDITS, "file.decode", "file.serialize", "file.managed")
def set_id_is_kept(c: Comparison) -> Comparison | None:
    old, new = (tree.get(c.real(c.path())) for tree in (c.start, c.brine.disk))
    return c.without_set_id() if old and new and old.mode > 0o1777 and old.mode == new.mode else None


@rule("`file.replace` whose pattern matches part of a character", "file.replace")
def characters_stay_whole(c: Comparison) -> Comparison | None:
    return c.agreed(c.salt_failed("UnicodeDecodeError") and c.brine_refused("part of a character"))


@rule("`file.replace` of an empty file, with a pattern that matches there", "file.replace")
def empty_file_is_edited(c: Comparison) -> Comparison | None:
    if not c.salt_failed("cannot mmap an empty file"):
        return None
    return c.agreed(c.brine.only.result is not False and written(c) in (b"", str(c.args["repl"]).encode()))

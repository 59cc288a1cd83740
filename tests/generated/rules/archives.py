"""`archive.extracted`."""

from dataclasses import replace

from model import FOLDER, ROOT

from .comparison import Comparison, is_within, rule, without


@rule("A set-ID file in a zip archive", "archive.extracted")
def zip_gives_no_set_id(c: Comparison) -> Comparison | None:
    return c.without_set_id() if c.args["source"].endswith(".zip") else None


@rule("`archive.extracted` with `clean_parent`, where a member is of another kind on the disk", "archive.extracted")
def clean_parent_needs_no_force(c: Comparison) -> Comparison | None:
    if not c.args.get("clean_parent") or not (c.salt_failed("incorrect type") or isinstance(c.salt.only.changes.get("removed"), list)):
        return None
    return c.twin(replace(c.case, tree=without(c.case.tree, c.path()) | {c.path(): FOLDER}))


@rule("`archive.extracted`, where a file stands in the place of a member's folder, or the reverse", "archive.extracted")
def members_below_a_file_are_missing(c: Comparison) -> Comparison | None:
    archives = [node for node in c.case.served.values() if node.kind == "archive"]
    members = [f"{c.path()}/{name}" for archive in archives for name in archive.data]
    is_blocked = any(node.kind == "file" and member != path and is_within(member, path)
                     for path, node in c.start.items() for member in members)
    is_blocked |= any(c.kind_at(f"{c.path()}/{name}") == "folder" and node.kind != "folder"
                      for archive in archives for name, node in archive.data.items())
    is_misled = "already present" in c.salt.only.comment
    has_landed = all(member in c.brine.disk for member in members)
    return c.agreed(is_blocked and is_misled and (c.brine.only.result is not True or has_landed))


@rule("A dry run of `archive.extracted` that would only set owners", "archive.extracted")
def owners_are_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if c.salt_failed() and "updated ownership" in c.salt.only.changes else None


@rule("A dry run of `archive.extracted` with `force`", "archive.extracted")
def dry_run_removes_nothing(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if c.args.get("force") and c.salt.disk != c.start else None


@rule("`archive.extracted` with an owner or `clean`, of a folder that the archive does not list", "archive.extracted")
def implied_folder_gets_its_owner(c: Comparison) -> Comparison | None:
    unlisted = [node for node in c.case.served.values() if node.kind == "archive" and "top" not in node.data]
    if not unlisted or not c.args.keys() & {"user", "group"} or c.case.test:
        return None
    top = f"{c.path()}/top"
    if top not in c.brine.disk:
        return None
    uid, gid = c.brine.disk[top].owner
    owned = {path: node._replace(owner=(uid if "user" in c.args else node.owner[0], gid if "group" in c.args else node.owner[1]))
             for path, node in c.salt.disk.items() if is_within(path, top)}
    return replace(c, salt=replace(c.salt, disk=c.salt.disk | owned))


@rule("`archive.extracted` with an owner or `clean`, of a folder that the archive does not list", "archive.extracted")
def implied_folder_is_cleaned(c: Comparison) -> Comparison | None:
    top = f"{c.path()}/top"
    if not c.args.get("clean") or "removed" in c.salt.only.changes or c.brine.only.changes.get("removed") != [f"{ROOT}/{top}/"]:
        return None
    rest = {key: value for key, value in c.brine.only.changes.items() if key != "removed"}
    return c.twin(replace(c.case, tree=without(c.case.tree, top)), c.brine.with_result(changes=rest))

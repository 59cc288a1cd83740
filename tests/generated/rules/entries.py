"""States that make or replace whole files, links and folders."""

import json
from dataclasses import replace

from model import ROOT, Answer, Node

from .comparison import Comparison, is_within, rule, text_at, without


@rule("`file.managed` through a link that leads nowhere", "file.managed", "file.serialize", "file.line")
def dangling_link_gets_its_file(c: Comparison) -> Comparison | None:
    if not c.is_dangling(c.path()) or c.args.get("follow_symlinks") is False:
        return None
    name, real = (json.dumps(it)[1:-1] for it in (c.args["name"], f"{ROOT}/{c.real(c.path())}"))
    changes = json.loads(json.dumps(c.brine.only.changes).replace(name, real))
    return c.twin(c.case.with_args(name=f"{ROOT}/{c.real(c.path())}"), c.brine.with_result(changes=changes))


@rule("`check_cmd` of `file.managed`", "file.managed")
def check_cmd_is_never_skipped(c: Comparison) -> Comparison | None:
    is_content_same = text_at(c.salt.disk, c.case.subject) == c.text
    return c.agreed(c.salt.only.result and c.salt.only.changes and is_content_same and c.brine_refused("check_cmd execution failed"))


@rule("A link that leads nowhere, under `file.directory` with `follow_symlinks`", "file.directory")
def dangling_link_is_passed_over(c: Comparison) -> Comparison | None:
    if c.case.test and c.args.get("follow_symlinks"):
        changes = {path: it for path, it in c.salt.only.changes.items()
                   if path in c.brine.only.changes or not c.is_dangling(path.removeprefix(ROOT + "/"))}
        return replace(c, salt=c.salt.with_result(changes=changes, result=c.salt.only.result if changes else True))
    if not c.args.get("follow_symlinks") or not c.salt_failed("File not found") or not any(map(c.is_dangling, c.start)):
        return None
    return c.agreed(c.brine.only.result is True and c.salt.disk == c.brine.disk)


@rule("`file.directory` with `recurse`", "file.directory")
def folder_itself_is_listed(c: Comparison) -> Comparison | None:
    changes, name = dict(c.brine.only.changes), c.args["name"].rstrip("/")
    own = changes.pop(name, {})
    is_repeated = c.args.get("recurse") and name not in c.salt.only.changes and own.items() <= changes.items()
    return replace(c, brine=c.brine.with_result(changes=changes)) if is_repeated else None


@rule("`file.directory` with `recurse`", "file.directory")
def folder_itself_is_set(c: Comparison) -> Comparison | None:
    if not c.args.get("recurse") or c.salt.only.changes:
        return None
    twin = c.twin(c.case.with_args(recurse=None))
    if "silent" in c.args["recurse"] and twin.salt.only.changes and not c.case.test:
        return replace(twin, salt=twin.salt.with_result(changes={"recursion": "Changes silenced"}))
    return twin


@rule("`file.copy` with `preserve`", "file.copy")
def copy_keeps_its_owner(c: Comparison) -> Comparison | None:
    made = [path.removeprefix(ROOT + "/") for path in c.salt.only.changes]
    if not c.args.get("preserve") or len(made) != 1:
        return None
    copy = made[0].replace("here/", "there/", 1)
    copy = copy if copy in c.salt.disk else c.real(made[0])
    return replace(c, salt=replace(c.salt, disk=c.salt.disk | {copy: c.salt.disk[copy]._replace(owner=c.start[c.real(c.path("source"))].owner)}))


@rule("A dry run of `file.symlink` with `backupname` or `atomic`", "file.symlink")
def making_way_is_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if c.args.keys() & {"backupname", "atomic"} and c.salt_failed("Did you mean to use force") else None


@rule("A dry run of `file.symlink` whose target differs by a trailing slash", "file.symlink")
def trailing_slash_is_no_change(c: Comparison) -> Comparison | None:
    return c.twin(c.case.with_args(target=c.args["target"].rstrip("/"))) if c.case.test and "change" in c.salt.only.changes else None


@rule("The backup that `file.replace` keeps of a set-ID file", "file.replace")
def backup_loses_set_id(c: Comparison) -> Comparison | None:
    backup = f"{c.case.subject}{c.args.get('backup', '.bak')}"
    if backup not in c.salt.disk:
        return None
    return replace(c, salt=replace(c.salt, disk=c.salt.disk | {backup: c.salt.disk[backup]._replace(mode=c.salt.disk[backup].mode & 0o1777)}))


@rule("`file.serialize` onto a folder", "file.serialize")
def folder_is_no_file(c: Comparison) -> Comparison | None:
    return c.agreed(c.kind_at(c.path()) == "folder" and c.brine_refused("is a directory"))


@rule("`file.hardlink` onto a link that leads nowhere", "file.hardlink")
def dangling_link_needs_force(c: Comparison) -> Comparison | None:
    if not c.is_dangling(c.path()):
        return None
    as_file = Node("file", b"")
    is_kept = c.brine.disk[c.path()] == c.start[c.path()]
    return c.twin(replace(c.case, tree=c.case.tree | {c.path(): as_file}),
                  replace(c.brine, disk=c.brine.disk | {c.path(): as_file}) if is_kept else None)


@rule("A link that leads nowhere, in the source of `file.recurse`", "file.recurse")
def dangling_source_is_left_out(c: Comparison) -> Comparison | None:
    source = replace(c, case=replace(c.case, tree=c.case.served))
    if c.args.get("keep_symlinks") or not c.salt_failed():
        return None
    return c.twin(replace(c.case, served={path: node for path, node in c.case.served.items() if not source.is_dangling(path)}))


@rule("`file.managed` through a link that leads nowhere", "file.recurse")
def dangling_links_get_their_files(c: Comparison) -> Comparison | None:
    if c.case.test and c.salt_failed("FileNotFoundError"):
        return c.agreed(any(map(c.is_dangling, c.start)) and c.brine.only.result is None and c.brine.disk == c.start)
    filled = {c.real(path): c.brine.disk[c.real(path)] for path in c.start if c.is_dangling(path) and c.real(path) in c.brine.disk}
    if not filled or not c.salt_failed("No such file or directory"):
        return None
    twin = c.twin(replace(c.case, tree=c.case.tree | {path: node._replace(data=b"other") for path, node in filled.items()}))
    if c.brine.only.result is False and c.args.get("clean"):
        twin = twin.twin(twin.case.with_args(clean=None))
    return twin.agreed(twin.salt.only.result == c.brine.only.result and twin.salt.disk | filled == c.brine.disk)


@rule("New folders in the changes of `file.recurse`", "file.recurse")
def each_new_folder_is_listed(c: Comparison) -> Comparison | None:
    def without_folders(answer: Answer) -> Answer:
        changes = json.loads(json.dumps(answer.only.changes).replace('/."', '"'))
        return answer.with_result(changes={path: change for path, change in changes.items() if change != {path: {"directory": "new"}}})

    return replace(c, salt=without_folders(c.salt), brine=without_folders(c.brine))


@rule("The mode `keep`", "file.managed")
def mode_of_source_is_kept(c: Comparison) -> Comparison | None:
    if c.args.get("mode") != "keep" or "source" not in c.case.served:
        return None
    return c.twin(c.case.with_args(mode=f"{c.case.served['source'].mode:04o}"))


@rule("`file.managed` with `follow_symlinks: False`, over a link", "file.managed")
def replaced_link_is_reported(c: Comparison) -> Comparison | None:
    if c.args.get("follow_symlinks") is not False or c.kind_at(c.path()) != "link" or not c.brine.only.changes:
        return None
    if c.is_dangling(c.path()) or c.salt_failed("NoneType"):
        c = c.twin(replace(c.case, tree=without(c.case.tree, c.path())))
    return c.agreed(c.salt.only.result == c.brine.only.result and (c.case.test or c.salt.disk == c.brine.disk))


@rule("A dry run of `file.serialize` through a link", "file.serialize")
def owner_behind_link_is_predicted(c: Comparison) -> Comparison | None:
    is_link = c.kind_at(c.path()) == "link"
    return c.twin(c.case.with_args(name=f"{ROOT}/{c.real(c.path())}")) if c.case.test and is_link else None


@rule("`file.rename` of a link", "file.rename")
def moved_link_keeps_its_owner(c: Comparison) -> Comparison | None:
    link = c.start.get(c.path("source"))
    moved = {path: link for path, node in c.salt.disk.items() if link and node == link._replace(owner=(0, 0))}
    return replace(c, salt=replace(c.salt, disk=c.salt.disk | moved)) if link and link.kind == "link" else None


@rule("`file.keyvalue` with `ignore_if_missing`, of a folder", "file.keyvalue")
def folder_is_not_missing(c: Comparison) -> Comparison | None:
    return c.agreed(c.kind_at(c.real(c.path())) == "folder" and c.brine_refused("Is a directory"))


@rule("`file.serialize` that turns `1` into `true`", "file.serialize")
def true_is_not_one(c: Comparison) -> Comparison | None:
    if not isinstance(diff := c.brine.only.changes.get("diff"), dict):
        return None
    plain = {key: it for key, it in diff.items() if it.keys() != {"old", "new"} or it["old"] != it["new"]}
    if diff and not plain and not c.salt.only.changes.get("diff"):
        return c.agreed(c.brine.only.result is not False and c.salt.only.result)
    return replace(c, brine=c.brine.with_result(changes=c.brine.only.changes | {"diff": plain}))


@rule("The `mode` at the top of the changes of `file.directory` with `recurse`", "file.directory")
def last_mode_is_by_chance(c: Comparison) -> Comparison | None:
    modes = {f"{node.mode:04o}" for node in c.salt.disk.values()} if c.args.get("recurse") and "mode" in c.salt.only.changes else ()
    mode = c.brine.only.changes.get("mode")
    return replace(c, salt=c.salt.with_result(changes=c.salt.only.changes | {"mode": mode})) if mode in modes else None


@rule("A dry run of `file.directory` with `force`, over a link", "file.directory")
def link_is_not_looked_through(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if "forced" in c.salt.only.changes and "forced" in c.brine.only.changes else None


@rule("Two paths of `file.recurse` that a link on the host makes one", "file.recurse")
def last_file_wins(c: Comparison) -> Comparison | None:
    places = [c.real(f"{c.path()}/{path.partition('/')[2]}".rstrip("/")) for path in c.case.served]
    shared = {place for place in places if places.count(place) > 1}
    by_salt, by_brine = ({path: node for path, node in it.disk.items() if not any(is_within(path, place) for place in shared)}
                         for it in (c.salt, c.brine))
    return c.agreed(shared and c.salt.only.result == c.brine.only.result and by_salt == by_brine)


@rule("`file.mknod` with an owner that does not exist", "file.mknod")
def missing_owner_is_an_error(c: Comparison) -> Comparison | None:
    return c.agreed(c.brine_refused("is not available") and "nobody-here" in c.args.values())


@rule("A set-group-ID `dir_mode` in `file.recurse`", "file.recurse")
def new_folders_inherit_the_group(c: Comparison) -> Comparison | None:
    if c.args.get("dir_mode") != "2775" or "group" in c.args:
        return None
    groups = {node.owner[1] for node in c.start.values() if node.kind == "folder"}
    made = {path: node._replace(owner=(node.owner[0], c.brine.disk[path].owner[1])) for path, node in c.salt.disk.items()
            if path not in c.start and path in c.brine.disk and c.brine.disk[path].owner[1] in groups}
    return replace(c, salt=replace(c.salt, disk=c.salt.disk | made))


@rule("The mode `keep`", "file.recurse")
def modes_of_sources_are_kept(c: Comparison) -> Comparison | None:
    if c.args.get("file_mode") != "keep":
        return None
    modes = {f"{c.path()}/{path.partition('/')[2]}": node.mode for path, node in c.case.served.items() if node.kind == "file"}
    missed = {path for path, mode in modes.items() if c.kind_at(path) == "file" and path in c.salt.disk and c.salt.disk[path].mode != mode}
    disk = c.salt.disk if c.case.test else c.salt.disk | {path: c.salt.disk[path]._replace(mode=modes[path]) for path in missed}
    changes = c.salt.only.changes | {f"{ROOT}/{path}": c.salt.only.changes.get(f"{ROOT}/{path}", {}) | {"mode": f"{modes[path]:04o}"} for path in missed}
    result = None if missed and c.case.test and c.salt.only.result else c.salt.only.result
    return replace(c, salt=replace(c.salt.with_result(changes=changes, result=result), disk=disk))

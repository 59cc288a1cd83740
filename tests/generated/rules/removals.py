"""States that remove things, where brine keeps more than Salt."""

import fnmatch
import os
import re
from dataclasses import replace

from model import ROOT

from .comparison import Comparison, is_within, rule, without


def below(c: Comparison) -> dict[str, str]:
    """What the state's folder holds, by the path from there."""
    folder = c.real(c.path())
    return {path.removeprefix(folder + "/"): path for path in c.start if path.startswith(folder + "/")}


def with_all_they_reach(c: Comparison, paths: set[str]) -> set[str]:
    reached = paths | {other for path in paths for other in c.start if is_within(other, path) or is_within(other, c.real(path))}
    # Each link of a chain, not only its end.
    reached |= {os.path.join(os.path.dirname(path), c.start[path].data) for path in paths if c.kind_at(path) == "link"} & c.start.keys()
    return paths if reached == paths else with_all_they_reach(c, reached)


def also_excluding(c: Comparison, paths: set[str]) -> Comparison:
    """A twin that tells Salt outright to spare these paths and the folders above them."""
    given = c.args.get("exclude_pat", [])
    spared = [f"E@^{re.escape(name)}$" for name, path in below(c).items()
              if any(is_within(it, path) for it in paths) and not is_copied(c, name)]
    return c.twin(c.case.with_args(exclude_pat=([given] if isinstance(given, str) else given) + spared))


def is_copied(c: Comparison, name: str) -> bool:
    """`exclude_pat` would keep file.recurse from copying it too."""
    return any(path == f"{ROOT}/{c.path()}/{name}" for path in c.brine.only.changes) and c.case.function == "file.recurse" and f"tree/{name}" in c.case.served


def excluded(c: Comparison) -> set[str]:
    given = c.args.get("exclude_pat", [])
    patterns = [given] if isinstance(given, str) else given
    return {path for name, path in below(c).items()
            if any(re.search(it[2:], name) if it.startswith("E@") else fnmatch.fnmatch(name, it) for it in patterns)}


@rule("`clean` with `exclude_pat`", "file.directory", "file.recurse")
def exclusion_spares_more(c: Comparison) -> Comparison | None:
    return also_excluding(c, with_all_they_reach(c, excluded(c))) if c.args.get("clean") and excluded(c) else None


@rule("`file.recurse` with `clean`", "file.recurse")
def no_cleaning_below_maxdepth(c: Comparison) -> Comparison | None:
    if not c.args.get("clean") or "maxdepth" not in c.args:
        return None
    return also_excluding(c, {path for name, path in below(c).items() if name.count("/") + (c.kind_at(path) == "folder") > c.args["maxdepth"]})


@rule("`file.recurse` with `clean`", "file.recurse")
def no_cleaning_after_failure(c: Comparison) -> Comparison | None:
    if not c.args.get("clean") or not c.salt_failed() or "removed" not in c.salt.only.changes:
        return None
    gone = {path: node for path, node in c.start.items() if path not in c.salt.disk and path in c.brine.disk}
    changes = {key: value for key, value in c.salt.only.changes.items() if key != "removed"}
    return replace(c, salt=replace(c.salt.with_result(changes=changes), disk=c.salt.disk | gone))


@rule("`file.tidied` with only `age`, or only `size`", "file.tidied")
def one_limit_counts(c: Comparison) -> Comparison | None:
    limits = [limit for limit in ("age", "size") if limit in c.args]
    return c.twin(c.case.with_args(age_size_only=limits[0])) if len(limits) == 1 else None


@rule("`file.tidied` with `exclude` or `rmdirs`", "file.tidied")
def tidying_spares_more(c: Comparison) -> Comparison | None:
    paths = {f"{ROOT}/{c.path()}/{name}": path for name, path in below(c).items()}
    by_salt, by_brine = ({paths[it] for it in answer.only.changes.get("removed", [])} for answer in (c.salt, c.brine))
    named = {path for path in paths.values() if any(re.match(it, path.rpartition("/")[2]) for it in c.args.get("exclude", []))}
    spared = with_all_they_reach(c, named | {path for path in paths.values() if c.real(path) in named})
    staying = spared | set(paths.values()) - by_salt
    left = {path: node for path, node in c.start.items() if c.case.test or not any(is_within(path, it) for it in by_brine)}
    return c.agreed(by_brine < by_salt and all(any(is_within(it, path) for it in staying) for path in by_salt - by_brine)
                    and c.brine.disk == left and c.brine.only.result is (None if by_brine and c.case.test else True))


@rule("`file.symlink` with `force`, over a folder", "file.symlink")
def folder_makes_way(c: Comparison) -> Comparison | None:
    is_forced = c.args.get("force") and c.kind_at(c.path()) == "folder" and c.salt_failed()
    return c.twin(replace(c.case, tree=without(c.case.tree, c.path()))) if is_forced else None


@rule("`file.absent` of a pipe, socket or device", "file.absent")
def pipe_is_removed(c: Comparison) -> Comparison | None:
    if c.kind_at(c.path()) != "pipe":
        return None
    as_file = c.case.tree[c.path()]._replace(kind="file", data=b"")
    return c.twin(replace(c.case, tree=c.case.tree | {c.path(): as_file}), replace(c.brine, disk=c.brine.disk | {c.path(): as_file}) if c.case.test else None)


@rule("`file.absent` of a link to a folder, named with a last slash", "file.absent")
def only_the_link_goes(c: Comparison) -> Comparison | None:
    if not c.args["name"].endswith("/") or c.kind_at(c.path()) != "link" or c.brine.only.changes != {"removed": c.args["name"]}:
        return None
    return c.twin(c.case.with_args(name=c.args["name"][:-1]), c.brine.with_result(changes={"removed": c.args["name"][:-1]}))


@rule("`clean` with `exclude_pat`", "file.recurse")
def spared_obstacle_stays(c: Comparison) -> Comparison | None:
    kept = re.findall(rf"Refusing to remove {ROOT}/(.*?): ", c.brine.only.comment, re.DOTALL)
    return c.agreed("exclude_pat" in c.args and kept and all(c.brine.disk.get(path) == c.start.get(path) for path in kept))

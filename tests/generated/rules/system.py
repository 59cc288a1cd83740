"""The hosts file, crontabs and authorized keys."""

import re
from dataclasses import replace

from draw.dice import BOM
from draw.system import KEYS, STRAY_REMARK, TABBED_JOB

from .comparison import Comparison, rule, text_at

UNPARSED = "Lines of a crontab or `authorized_keys` that Salt cannot parse"
CRON_JOBS = "`cron.absent` without `special`; a dry run of `cron.present`"


def dropping(*lines: str) -> re.Pattern[bytes]:
    return re.compile(f"(?m)^({'|'.join(map(re.escape, lines))})\n".encode())


@rule(UNPARSED, "cron.*")
def unparsed_cron_lines_are_kept(c: Comparison) -> Comparison | None:
    odd = re.compile(rb"(?m)^(7\s7\s\*\s\*\s\*\s/bin/tabbed|%s)\n" % STRAY_REMARK.encode())
    kept = odd.findall(text_at(c.brine.disk, c.case.subject))
    return c.apart_from(lambda data: odd.sub(b"", data)) if kept and len(kept) == len(dropping(TABBED_JOB, STRAY_REMARK).findall(c.text)) else None


@rule(UNPARSED, "ssh_auth.*")
def other_lines_of_key_file_are_kept(c: Comparison) -> Comparison | None:
    def is_parsed(line: bytes) -> bool:
        return line.startswith(b"#") or b"ssh-" in line or b"ecdsa-" in line

    before, after = ([line for line in data.splitlines() if not is_parsed(line)] for data in (c.text, text_at(c.brine.disk, c.case.subject)))
    return c.apart_from(lambda data: b"".join(line.strip() + b"\n" for line in data.splitlines() if is_parsed(line))) if before == after else None


@rule(CRON_JOBS, "cron.absent")
def special_job_is_found(c: Comparison) -> Comparison | None:
    if "special" in c.args or f"@daily {c.args['name']}".encode() not in c.text:
        return None
    twin = c.twin(c.case.with_args(special="@daily"))
    return twin.predicts_real_run() if c.case.test else twin


@rule(CRON_JOBS, "cron.present")
def job_is_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run()


@rule("A dry run of `cron.absent` with `special`", "cron.absent")
def special_removal_is_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if "special" in c.args else None


@rule("`cron.env_absent`, and `cron.absent` with `special`, that find nothing", "cron.env_absent", "cron.absent")
def crontab_is_left_alone(c: Comparison) -> Comparison | None:
    is_such = c.case.function == "cron.env_absent" or "special" in c.args
    return c.agreed(is_such and c.salt.results == c.brine.results and c.brine_rested())


@rule("`cron.env_present` with an empty value", "cron.env_present")
def empty_value_is_set_once(c: Comparison) -> Comparison | None:
    return c.twin(c.case.with_args(value='""')) if c.args.get("value") == "" else None


@rule("A changed job that `crontab` refuses", "cron.present")
def old_job_survives(c: Comparison) -> Comparison | None:
    return c.agreed(c.salt_failed("bad minute") and c.brine_refused("bad minute"))


@rule("A line of `/etc/hosts` with a second `#`", "host.*")
def second_hash_is_comment(c: Comparison) -> Comparison | None:
    return c.seen_through(lambda data: data.replace(b"one # two", b"one two")) if b"one # two" in c.text else None


@rule("`host.present` with an address that is none", "host.present")
def bad_address_is_refused(c: Comparison) -> Comparison | None:
    return c.agreed(c.args["ip"] == "10.0.0.300" and c.brine_refused("Invalid IP Address"))


@rule("`host.present` with several new addresses", "host.present")
def addresses_come_in_order(c: Comparison) -> Comparison | None:
    def new_ones_sorted(data: bytes) -> bytes:
        lines = data.splitlines(keepends=True)
        new = [at for at, line in enumerate(lines) if line.split(b"\t")[0].decode(errors="replace") in added]
        for at, line in zip(new, sorted(lines[at] for at in new), strict=True):
            lines[at] = line
        return b"".join(lines)

    added = c.salt.only.changes.get("added", {})
    return c.apart_from(new_ones_sorted) if len(added) > 1 else None


@rule("A dry run of `host.present` or `host.absent`", "host.present", "host.absent")
def host_change_is_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if c.brine == c.salt.with_result(result=None) and c.salt.only.result else None


@rule("A key that `authorized_keys` has twice", "ssh_auth.present", "ssh_auth.manage")
def each_line_of_a_key_counts(c: Comparison) -> Comparison | None:
    """Salt looks at the last line, so it does the same once the two have changed places."""
    lines = c.text.splitlines(keepends=True)
    places = [at for at, line in enumerate(lines) if KEYS[0].encode() in line]
    if len(places) != 2:
        return None
    first, second = (re.search(rb"ssh-rsa [^\r\n]*", lines[at])[0] for at in places)
    if c.case.test and c.salt.only.result:
        return c.agreed(first != second and c.brine == c.salt.with_result(result=None))
    lines[places[0]], lines[places[1]] = lines[places[0]].replace(first, second), lines[places[1]].replace(second, first)
    return c.twin(replace(c.case, tree=c.revised(c.case.tree, lambda _: b"".join(lines))))


@rule("Line endings in an edited `/etc/hosts` or `authorized_keys`", "host.*", "ssh_auth.*")
def every_line_ends_in_lf(c: Comparison) -> Comparison | None:
    def ended(data: bytes) -> bytes:
        return b"".join(line + b"\n" for line in data.splitlines())

    return replace(c, salt=replace(c.salt, disk=c.revised(c.salt.disk, ended))) if ended(c.text) != c.text else None


@rule("A key behind a byte order mark in `authorized_keys`", "ssh_auth.*")
def key_that_sshd_cannot_read_is_none(c: Comparison) -> Comparison | None:
    return c.seen_through(lambda data: data.replace(BOM, b"#", 1)) if c.text.startswith(BOM) else None


@rule("A job that is changed to the command of another, which has no identifier", "cron.present")
def other_job_survives(c: Comparison) -> Comparison | None:
    by_salt, by_brine = (text_at(it.disk, c.case.subject).splitlines() for it in (c.salt, c.brine))
    lost = [line for line in by_brine if line not in by_salt]
    is_old = len(lost) == 1 and lost[0] in c.text.splitlines() and lost[0].endswith(c.args["name"].encode())
    return c.apart_from(lambda data: data.replace(lost[0] + b"\n", b"")) if is_old else None

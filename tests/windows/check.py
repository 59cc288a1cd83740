#!/usr/bin/env python3
"""Check brine against a Windows host that may be spoilt: check.py BRINE ROSTER TREE [TEST…].

The roster names that host `win`, and a Linux host `linux`. Each has the grain `work`, a folder to write in. TREE is from
tests/windows/build. What brine says that it did is confirmed with Windows' own programs.
"""

import functools
import hashlib
import http.server
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import unittest
import zipfile
from pathlib import Path
from typing import Any

BRINE, ROSTER, TREE = (Path(name).resolve() for name in sys.argv[1:4])
SITE = Path(tempfile.mkdtemp(prefix="brine-windows-"))
WORK = r"C:\brine-checks"
HELPER = rf"{WORK}\helper.exe"
KEY = r"HKLM\SOFTWARE\Brine Checks"
ENVIRONMENT = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
Result = dict[str, Any]


def brine(*words: str, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [str(BRINE), "-c", str(SITE), "-i", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, env=os.environ | variables)


def returns(target: str, function: str, *arguments: object, **keywords: object) -> Result:
    words = [*map(json.dumps, arguments), *(f"{name}={json.dumps(value)}" for name, value in keywords.items())]
    done = brine("--out=json", "--static", target, function, *words)
    assert done.stdout, done.stderr
    return dict(json.loads(done.stdout))


def call(function: str, *arguments: object, **keywords: object) -> Any:
    return returns("win", function, *arguments, **keywords)["win"]


def state(function: str, name: str, *, test: bool = False, **arguments: object) -> Result:
    high = {"it": {function: [{"name": name}, *({key: value} for key, value in arguments.items())]}}
    (TREE / "one.sls").write_text("#!json\n" + json.dumps(high))
    returned = call("state.apply", "one", test=test)
    assert isinstance(returned, dict) and len(returned) == 1, returned
    return dict(*returned.values())


def shell(line: str) -> str:
    return str(call("cmd.run_all", line, ignore_retcode=True)["stdout"])


def content(path: str) -> str:
    return str(call("cmd.run_stdout", f'type "{path}"', rstrip=False))


def setUpModule() -> None:
    options = [f"UserKnownHostsFile={SITE}/known_hosts"]
    (SITE / "master").write_text(json.dumps({"file_roots": {"base": [str(TREE)]}, "root_dir": str(SITE), "ssh_options": options}))
    shutil.copy(ROSTER, SITE / "roster")
    unittest.addModuleCleanup(shutil.rmtree, SITE)
    placed = state("file.managed", HELPER, source="salt://helper.exe", makedirs=True)
    assert placed["result"], placed


class Case(unittest.TestCase):
    def converges(self, function: str, name: str, **arguments: Any) -> Result:
        """A dry run predicts a change and makes none, a run makes it, and another finds nothing to do."""
        dry, first, second = (state(function, name, test=test, **arguments) for test in (True, False, False))
        self.assertTrue(dry["result"] is None or dry["result"] and dry["changes"], dry)
        self.assertTrue(first["result"] and first["changes"], first)
        self.assertEqual((second["result"], second["changes"]), (True, {}), second)
        return first

    def fails(self, said: str, function: str, name: str, **arguments: Any) -> None:
        result = state(function, name, **arguments)
        self.assertIs(result["result"], False, result)
        self.assertIn(said, result["comment"])


class Highstate(Case):
    def test_one_command_applies_linux_and_windows_and_a_second_changes_nothing(self) -> None:
        dry, first, second = (returns("*", "state.apply", test=test) for test in (True, False, False))
        for run, outcome in ((dry, (None, True)), (first, (True, True)), (second, (True, False))):
            self.assertEqual({host: len(states) for host, states in run.items()}, {"win": 5, "linux": 1}, run)
            for result in (*run["win"].values(), *run["linux"].values()):
                self.assertEqual((result["result"], bool(result["changes"]) or run is dry), outcome, result)
        self.assertEqual(content(r"C:\Program Files\Brine Demo\demo.ini"), "win\r\nruns Windows\r\n")
        self.assertEqual(returns("linux", "file.read", next(iter(first["linux"].values()))["name"]), {"linux": "linux\nruns Linux\n"})
        self.assertRegex(shell(rf'reg query "{KEY}\Demo" /v Port'), "REG_DWORD +0x1f90")
        self.assertIn("RUNNING", shell("sc query brine-demo"))
        self.assertRegex(shell(r"reg query HKLM\SYSTEM\CurrentControlSet\Services\brine-demo /v Start"), "0x2")
        self.assertEqual(call("pkg.version", "demo"), "1.2.3")
        watched = call("state.apply", pillar={"port": 81})
        self.assertIn("Service restarted", [result["comment"] for result in watched.values()])
        self.converges("service.dead", "brine-demo", enable=False)
        self.assertIn("STOPPED", shell("sc query brine-demo"))
        self.converges("pkg.removed", "demo")
        self.assertFalse(call("file.file_exists", r"C:\Program Files\Brine Demo\demo.exe"))

    def test_check_knows_what_windows_lacks(self) -> None:
        self.assertEqual(brine("--check", "--grains-from=windows-2022", "win", "demo").returncode, 0)
        (TREE / "unix.sls").write_text("bob: user.present\nC:\\a: {file.managed: [{mode: 644}]}\n")
        done = brine("--check", "--grains-from=windows-2022", "win", "unix")
        self.assertIn("'user.present' is not available on Windows", done.stdout + done.stderr)
        self.assertIn("`mode` is not supported on Windows", done.stdout + done.stderr)


class Connection(Case):
    def test_grains(self) -> None:
        grains = call("grains.items")
        self.assertEqual([grains[name] for name in ("os", "os_family", "kernel", "cpuarch")], [*["Windows"] * 3, "AMD64"])
        self.assertRegex(grains["osfinger"], r"^Windows-\d+(Server)?$")
        self.assertIn(grains["osversion"], shell("ver"))
        self.assertIn("127.0.0.1", grains["ipv4"])
        self.assertTrue(grains["mem_total"] > 100 and grains["num_cpus"] > 0 and grains["fqdn"])

    def test_a_damaged_thin_is_replaced_and_wipe_leaves_nothing(self) -> None:
        def raw(line: str) -> str:
            return str(json.loads(brine("--out=json", "-r", "win", f'cmd /d /c "{line}"').stdout)["win"]["stdout"])

        before = set(raw("dir /b /a").split())
        (thin,) = raw(r"dir /b .brine\thin-*").split()
        raw(rf"echo damage>>.brine\{thin}")
        self.assertIn("uploading the thin", brine("-l", "debug", "win", "test.ping").stderr)
        self.assertNotIn("uploading the thin", brine("-l", "debug", "win", "test.ping").stderr)
        self.assertEqual(brine("--wipe", "win", "test.ping").returncode, 0)
        self.assertEqual(set(raw("dir /b /a").split()), before - {".brine"})

    def test_a_held_connection_gives_way_to_a_plain_one(self) -> None:
        done = brine("--persist=2", "win", "test.ping")
        self.assertEqual((done.returncode, done.stdout.split()), (0, ["win:", "True"]), done.stderr)

    def test_what_windows_lacks_fails_by_name(self) -> None:
        self.assertIn("'user.list_users' is not available on Windows", str(call("user.list_users")))
        self.assertIn("`sudo` is not supported on Windows", brine("--sudo", "win", "test.ping").stdout)
        self.fails("'cron.present' is not available on Windows", "cron.present", "x")
        self.assertIn("`runas` is not supported", str(call("cmd.run", "whoami", WORK, None, "bob")))
        path = rf"{WORK}\refused"
        for name, value in {"mode": "0600", "user": "bob", "win_owner": "bob", "runas": "bob", "umask": "077"}.items():
            self.fails(f"`{name}` is not supported on Windows", "file.managed", path, **{name: value})
        self.assertFalse(call("file.file_exists", path))
        self.fails("not an absolute path", "file.managed", "/etc/motd")


class Commands(Case):
    def test_status_streams_and_surroundings(self) -> None:
        done = call("cmd.run_all", "echo %Fruit%& cd& echo bad>&2& exit 3", env={"fruit": "fig"}, cwd=WORK)
        self.assertEqual((done["retcode"], done["stdout"], done["stderr"]), (3, f"fig\r\n{WORK}", "bad"))
        self.assertEqual(call("cmd.run", f"{HELPER} echo", stdin="a\r\nb"), "a\r\nb")
        self.assertEqual(call("cmd.run", f"{HELPER} spill 3000000"), "x" * 3000000)
        self.assertEqual(state("cmd.run", "exit 1", unless=rf"dir {WORK}")["comment"], "unless condition is true")
        self.fails("only the first line", "cmd.run", "echo one\nexit 1")

    def test_random_words_reach_a_program_and_a_batch_file_as_they_are(self) -> None:
        (TREE / "words.cmd").write_text(f"@{HELPER} words %*\r\n")
        dice = random.Random(1)

        def words(alphabet: str) -> tuple[list[str], str]:
            chosen = ["".join(dice.choices(alphabet, k=dice.randrange(7))) for _ in range(150)]
            return chosen, "".join(word.encode("utf-16-be").hex() + "," for word in chosen)

        given, printed = words('\\\\\\"" \t\n%!^&|<>()\'aé')
        self.assertEqual(call("cmd.run", [HELPER, "words", *given]), printed)
        given, printed = words(" !^&|<>(),;='a")
        self.assertEqual(call("cmd.script", "salt://words.cmd", given)["stdout"], printed)

    def test_a_timeout_ends_children_and_a_background_command_outlives_the_session(self) -> None:
        self.assertIn("Timed out", call("cmd.run", rf"{HELPER} later {WORK}\killed", timeout=1))
        call("cmd.run_bg", rf"{HELPER} later {WORK}\survived")
        time.sleep(5)
        self.assertEqual([call("file.file_exists", rf"{WORK}\{name}") for name in ("killed", "survived")], [False, True])

    @unittest.skipUnless(os.environ.get("HAS_POWERSHELL"), "Wine has no PowerShell")
    def test_powershell(self) -> None:
        self.assertEqual(call("cmd.powershell", '@{a = "b c"}'), {"a": "b c"})
        self.assertEqual(call("cmd.run", ["Write-Output", "it's $x; \"y\""], shell="powershell"), "it's $x; \"y\"")
        (TREE / "exits.ps1").write_text("exit $args[0]")
        self.assertEqual(call("cmd.script", "salt://exits.ps1", [4])["retcode"], 4)


class Files(Case):
    def test_edits_keep_crlf(self) -> None:
        path = rf"{WORK}\Édit me.txt"
        state("file.managed", path, contents=["one", "two"], replace=False)
        self.converges("file.append", path, text="three")
        self.converges("file.replace", path.upper(), pattern="^two$", repl="2", backup=False)
        self.converges("file.line", path, content="zero", mode="ensure", before="one")
        self.converges("file.blockreplace", path, content="in", marker_start="#a", marker_end="#z", append_if_not_found=True)
        self.converges("file.comment", path, regex="^one")
        expected = b"zero\r\n#one\r\n2\r\nthree\r\n#a\r\nin\r\n#z\r\n"
        self.assertEqual(call("file.get_hash", path), hashlib.sha256(expected).hexdigest())
        self.assertIn("Édit me.txt", call("file.readdir", WORK))

    def test_clean_spares_a_file_whose_name_differs_in_case(self) -> None:
        (TREE / "site/sub").mkdir(parents=True, exist_ok=True)
        (TREE / "site/sub/index.html").write_text("page\n")
        folder = rf"{WORK}\site"
        shell(rf"mkdir {folder}\SUB& echo old>{folder}\SUB\INDEX.HTML& echo x>{folder}\stray")
        self.converges("file.recurse", folder, source="salt://site", clean=True)
        self.assertEqual(content(rf"{folder}\sub\index.html"), "page\n")
        self.assertFalse(call("file.file_exists", rf"{folder}\stray"))
        self.converges("file.copy", rf"{WORK}\copied", source=folder)
        self.converges("file.rename", rf"{WORK}\moved", source=rf"{WORK}\copied")
        self.converges("file.absent", f"{WORK.lower()}/MOVED")
        self.converges("file.directory", rf"{WORK}\a\b", makedirs=True)
        self.fails("Refusing to remove", "file.absent", "C:\\", test=True)

    def test_a_file_is_not_lost_to_another_spelling_of_itself(self) -> None:
        path = rf"{WORK}\self.txt"
        state("file.managed", path, contents="mine")
        for function in ("file.copy", "file.rename"):
            state(function, path.upper(), source=path, force=True)
            self.assertEqual(content(path), "mine\r\n", function)

    def test_a_file_in_use_keeps_its_content(self) -> None:
        path = rf"{WORK}\busy\file"
        state("file.managed", path, contents="old", makedirs=True)
        call("cmd.run_bg", [HELPER, "hold", path])
        time.sleep(1)
        self.fails("in use", "file.managed", path, contents="new")
        self.fails("in use", "file.absent", path)
        self.assertEqual((content(path), shell(rf"dir /b /a {WORK}\busy")), ("old\r\n", "file"))
        call("file.touch", f"{path}.free")
        shell(f"attrib +r {path}")
        self.fails("check_cmd execution failed", "file.managed", path, contents="bad", check_cmd=f"{HELPER} starts n")
        self.converges("file.managed", path, contents="new", backup="minion", check_cmd=f"{HELPER} starts n")
        self.assertRegex(shell(f"attrib {path}"), r"^[A ]*R ")
        self.assertIn("file_", shell(r"dir /b %USERPROFILE%\.local\state\brine\file_backup\C_\brine-checks\busy"))

    def test_archives_unpack_and_cannot_leave_their_folder(self) -> None:
        with zipfile.ZipFile(TREE / "good.zip", "w") as archive:
            archive.writestr("app/bin/a.txt", "zipped")
        with tarfile.open(TREE / "good.tar.gz", "w:gz") as packed:
            member = tarfile.TarInfo("app/b.txt")
            member.size = 6
            packed.addfile(member, io.BytesIO(b"tarred"))
        self.converges("archive.extracted", rf"{WORK}\zip", source="salt://good.zip")
        self.converges("archive.extracted", rf"{WORK}\tar", source="salt://good.tar.gz")
        self.assertEqual(content(rf"{WORK}\zip\app\bin\a.txt") + content(rf"{WORK}\tar\app\b.txt"), "zippedtarred")
        for name in (r"app\..\..\out", "C:/brine-checks/out", "C:out", "app/a.txt:stream", "app/.. /.. /out"):
            with zipfile.ZipFile(TREE / "bad.zip", "w") as archive:
                archive.writestr(name, "x")
            self.fails("leads out", "archive.extracted", rf"{WORK}\bad", source="salt://bad.zip", enforce_toplevel=False)

    def test_an_exclusion_spares_in_any_case_and_with_either_slash(self) -> None:
        folder = rf"{WORK}\spare"
        shell(rf"mkdir {folder}\Logs& cd {folder}& echo x>Logs\A.LOG& echo x>Logs\b& echo x>Logs\c& echo x>Logs\stray")
        spared = ["logs/*.log", "E@^Logs/b", rf"{folder.upper()}\LOGS\C"]
        self.converges("file.directory", folder, clean=True, exclude_pat=spared)
        self.assertEqual(shell(rf"dir /b {folder}\Logs").split(), ["A.LOG", "b", "c"])

    def test_copies_and_a_source_without_a_drive(self) -> None:
        folder = rf"{WORK}\copies"
        self.converges("file.managed", rf"{folder}\a\one", contents="1", makedirs=True)
        self.converges("file.copy", rf"{folder}\b", source=rf"{folder}\a")
        self.converges("file.managed", rf"{folder}\a\one", contents="2")
        self.assertTrue(state("file.copy", rf"{folder}\b\one", source=rf"{folder}\a\one", force=True)["result"])
        self.assertEqual(call("file.read", rf"{folder}\b\one").strip(), "2")
        self.fails("absolute", "file.rename", rf"{folder}\c", source="/copies/a")

    def test_other_states_of_file(self) -> None:
        folder = rf"{WORK}\other"
        self.converges("file.managed", rf"{folder}\wide", contents="é", encoding="utf-16", makedirs=True)
        self.assertEqual(call("file.get_hash", rf"{folder}\wide"), hashlib.sha256("é\r\n".encode("utf-16")).hexdigest())
        self.converges("file.serialize", rf"{folder}\data.json", dataset={"a": 1}, serializer="json")
        self.converges("file.hardlink", rf"{folder}\twin.json", target=rf"{folder}\data.json")
        self.converges("file.keyvalue", rf"{folder}\keys", key="a", value="1", append_if_not_found=True, create_if_missing=True)
        self.converges("file.tidied", folder, matches=[".*json"])
        self.assertEqual(shell(f"dir /b {folder}").split(), ["keys", "wide"])

    def test_hosts_and_own_grains(self) -> None:
        self.converges("host.present", "brine-checks.test", ip="192.0.2.7")
        self.assertIn("192.0.2.7\t\tbrine-checks.test\r\n", content(r"C:\Windows\System32\drivers\etc\hosts"))
        self.converges("host.absent", "brine-checks.test", ip="192.0.2.7")
        self.converges("grains.present", "role", value="web")


class Registry(Case):
    def test_values_and_keys(self) -> None:
        key = rf"{KEY}\Values\Deep"
        for vtype, vdata, shown in [
            ("REG_SZ", "%OS%", "%OS%"),
            ("REG_EXPAND_SZ", "%OS%", "%OS%"),
            ("REG_MULTI_SZ", ["a", "b"], r"a\0b"),
            ("REG_BINARY", "AB", "4142"),
        ]:
            self.converges("reg.present", key, vname="v", vdata=vdata, vtype=vtype)
            self.assertIn(f"{vtype}    {shown}", shell(f'reg query "{key}" /v v'))
        self.converges("reg.present", key, vname="narrow", vdata="x", use_32bit_registry=True)
        self.assertIn("narrow", shell(f'reg query "{key}" /reg:32'))
        self.assertFalse(call("reg.read_value", *key.split("\\", 1), "narrow")["success"])
        self.converges("reg.absent", key, vname="v")
        self.converges("reg.key_absent", rf"{KEY}\Values")
        self.assertEqual(call("cmd.retcode", rf'reg query "{KEY}\Values"', ignore_retcode=True), 1)
        self.assertIn("narrow", shell(f'reg query "{key}" /reg:32'))
        self.fails("too close to the root", "reg.key_absent", "HKLM\\SOFTWARE\\", test=True)

    def test_path_and_environment(self) -> None:
        before = shell(f'reg query "{ENVIRONMENT}" /v Path').rstrip(";")
        self.converges("win_path.exists", rf"{WORK}\bin", index=0)
        self.assertIn(rf"REG_EXPAND_SZ    {WORK}\bin;", shell(f'reg query "{ENVIRONMENT}" /v Path'))
        self.converges("win_path.absent", f"{WORK.upper()}/bin/")
        self.assertEqual(shell(f'reg query "{ENVIRONMENT}" /v Path').lower(), before.lower())
        self.converges("environ.setenv", "Brine_Fruit", value="fig", permanent="HKLM")
        self.assertIn("fig", shell(f'reg query "{ENVIRONMENT}" /v Brine_Fruit'))
        self.converges("environ.setenv", "Brine_Fruit", value=False, false_unsets=True, permanent="HKLM")


class Software(Case):
    def test_an_exe_installer(self) -> None:
        changes = self.converges("pkg.installed", "tool", version="2.9")["changes"]
        self.assertEqual(changes, {"tool": {"old": "", "new": "2.9", "install status": "success, reboot required"}})
        self.assertEqual(call("pkg.latest_version", "tool"), "2.10")
        self.assertEqual(self.converges("pkg.latest", "tool")["changes"]["tool"]["new"], "2.10")
        (TREE / "win/repo-ng/tool.sls").rename(TREE / "tool.aside")
        (TREE / "win/repo-ng/tool.sls").write_text("{{ salt.pkg.version('tool') }}")
        try:
            self.fails("definitions are broken", "pkg.removed", "tool")
        finally:
            (TREE / "tool.aside").replace(TREE / "win/repo-ng/tool.sls")
        self.converges("pkg.removed", "tool")

    def test_no_failure_passes_for_success(self) -> None:
        self.fails("status 7", "pkg.installed", "failing")
        self.fails("Windows lists no 'Idle'", "pkg.installed", "idle")
        self.fails("does not match", "pkg.installed", "tampered")
        self.fails("Unable to locate package", "pkg.installed", "unknown")
        call("service.create", "brine-broken", HELPER, "words")
        self.assertIn("brine-broken", call("service.get_all"))
        self.fails("failed to start", "service.running", "brine-broken")
        self.assertIs(call("service.delete", "brine-broken"), True)
        self.fails("not available", "service.running", "brine-broken")

    def test_the_handoff_with_a_stand_in_for_salts_installer(self) -> None:
        installer = TREE / "3008.4/Salt-Minion-3008.4-Py3-AMD64-Setup.exe"
        installer.parent.mkdir(exist_ok=True)
        shutil.copy(TREE / "salt.exe", installer)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=str(TREE)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        pki = SITE / "master-pki"
        (pki / "minions").mkdir(parents=True)
        (pki / "master.pub").write_text("-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n")
        repo = f"http://127.0.0.1:{server.server_port}"
        hand_over = functools.partial(call, "minion.handoff", master="127.0.0.1", version="3008.4", repo=repo, master_pki=str(pki))
        self.assertIn("nothing vouches", str(hand_over()))
        self.assertIn("does not match", str(hand_over(source_hash="sha256=" + "0" * 64, through_ssh=True)))
        for changes in (4, 0):
            steps = hand_over(source_hash="sha256=" + hashlib.sha256(installer.read_bytes()).hexdigest())
            self.assertEqual([step["result"] for step in steps.values()], [True] * 5, steps)
            self.assertEqual(sum(bool(step["changes"]) for step in steps.values()), changes, steps)
        conf = r"C:\ProgramData\Salt Project\Salt\conf"
        self.assertIn("master: 127.0.0.1", content(rf"{conf}\minion.d\zz-brine.conf"))
        private = content(rf"{conf}\pki\minion\minion.pem")
        public = subprocess.check_output(["openssl", "rsa", "-pubout"], input=private, text=True, stderr=subprocess.DEVNULL)
        self.assertEqual((pki / "minions/win").read_text().strip(), public.strip())
        self.assertIn("RUNNING", shell("sc query salt-minion"))


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]], verbosity=2)

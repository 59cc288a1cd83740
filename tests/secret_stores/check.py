"""The checks of tests/full/secret-stores: check.py BRINE FOLDER, where the folder has a roster of h1 and h2."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

BRINE, SITE = sys.argv[1], Path(sys.argv[2])
URL = "https://127.0.0.1:8200"
AUTHORITY = SITE / "vault-ca.pem"
ISSUER = 'path "auth/token/create/hosts" { capabilities = ["update"] }'
POLICIES = {
    "saltstack/minions": 'path "secret/+/common/*" { capabilities = ["read", "list"] }\n'
                         'path "old/*" { capabilities = ["read", "list"] }\n'
                         'path "secret/data/roles/*" { capabilities = ["read"] }',
    "saltstack/h1": 'path "secret/data/hosts/h1" { capabilities = ["read"] }',
    "saltstack/h2": 'path "secret/data/hosts/h2" { capabilities = ["read"] }',
    "master": ISSUER + '\npath "secret/data/master" { capabilities = ["read"] }',
}
SECRETS = [
    ("secret/common/db", "word=first-walnut"),
    ("secret/common/db", "word=second-walnut"),
    ("secret/common/a b", "word=spaced-walnut"),
    ("secret/hosts/h1", "own=one-almond"),
    ("secret/hosts/h2", "own=two-almond"),
    ("secret/roles/web", "site=web-cashew"),
    ("secret/master", "login=ops"),
    ("old/app", "word=old-pecan"),
]
STORES = """
store: {driver: vault}
osenv: {driver: env}
ext_pillar:
  - vault: path=secret/hosts/{minion}
  - vault: {path: 'secret/roles/{pillar[roles]}', nesting_key: by_role}
  - vault: secret/hosts/h2
"""


def run(*words: str, feed: str = "") -> str:
    return subprocess.run(words, input=feed, text=True, check=True, stdout=subprocess.PIPE).stdout.strip()


def write(path: str, text: str) -> None:
    (SITE / path).parent.mkdir(parents=True, exist_ok=True)
    (SITE / path).write_text(text)


def configure(text: str) -> None:
    write("master", f"root_dir: {SITE}\nfile_roots: {{base: [{SITE}/salt]}}\npillar_roots: {{base: [{SITE}/pillar]}}\n"
                    f"ssh_options: [UserKnownHostsFile={SITE}/known_hosts]\n{text}")


def brine(*words: str, fails: bool = False) -> str:
    """All that it printed, with standard output first."""
    ended = subprocess.run([BRINE, "-c", str(SITE), "--out=json", "--static", *words],
                           text=True, capture_output=True, check=False, timeout=120)
    assert bool(ended.returncode) == fails, ended
    return ended.stdout + ended.stderr


def answer(host: str, *words: str) -> Any:
    return json.JSONDecoder().raw_decode(brine(host, *words))[0][host]


def equal(found: object, wanted: object) -> None:
    assert found == wanted, f"{found!r} is not {wanted!r}"


def says(text: str, *wanted: str, but: str = "\0") -> None:
    assert all(part in text for part in wanted) and but not in text, text


def fill_vault() -> None:
    """The master's login can issue tokens, and read only one secret of its own."""
    run("vault", "secrets", "enable", "-path=old", "-version=1", "kv")
    for name, rules in POLICIES.items():
        run("vault", "policy", "write", name, "-", feed=rules)
    for path, pair in SECRETS:
        run("vault", "kv", "put", path, pair)
    run("vault", "write", "auth/token/roles/hosts", "allowed_policies_glob=saltstack/*", "orphan=true")
    run("vault", "auth", "enable", "approle")
    run("vault", "write", "auth/approle/role/master", "token_policies=master", "token_ttl=3")
    os.environ["MASTER_TOKEN"] = run("vault", "token", "create", "-policy=master", "-field=token")


def new_layout(verify: object = AUTHORITY, url: str = URL, token: str = "sdb://osenv/MASTER_TOKEN") -> str:
    return STORES + "vault: " + json.dumps({
        "server": {"url": url, "verify": str(verify)},
        "auth": {"token": token},
        "issue": {"token": {"role_name": "hosts"}},
    })


def check_pillar_and_functions() -> None:
    role = run("vault", "read", "-field=role_id", "auth/approle/role/master/role-id")
    secret = run("vault", "write", "-f", "-field=secret_id", "auth/approle/role/master/secret-id")
    old_layout = STORES + "vault: " + json.dumps({
        "url": URL, "verify": AUTHORITY.read_text(), "role_name": "hosts",
        "policies": ["saltstack/minions", "saltstack/{grains[id]}"],
        "auth": {"method": "approle", "role_id": role, "secret_id": secret, "ttl": 60, "uses": 10},
    })
    write("pillar/top.sls", "base: {'*': [own]}")
    own = ("roles: [web, absent]\nuri: sdb://store/old/app/word\n"
           "word: {{ salt['vault.read_secret']('secret/common/db', 'word') }}")
    # The AppRole's token runs out before the external pillar is read.
    for layout, pause in (old_layout, "{% do salt['test.sleep'](4) %}"), (new_layout(), ""):
        configure(layout)
        write("pillar/own.sls", own + pause)
        equal(answer("h1", "pillar.items"), {
            "roles": ["web", "absent"], "uri": "sdb://store/old/app/word", "word": "second-walnut",
            "own": "one-almond", "by_role": {"site": "web-cashew"},
        })
    for words, wanted in [
        (["vault.read_secret", "old/app"], {"word": "old-pecan"}),
        (["vault.read_secret", "secret/data/common/db", "word", "version=1"], "first-walnut"),
        (["vault.read_secret", "secret/common/a b", "word"], "spaced-walnut"),
        (["vault.read_secret", "secret/common/db", "absent", "default=None"], None),
        (["vault.read_secret", "secret/hosts/h2", "default=denied"], "denied"),
        (["vault.list_secrets", "secret/common"], {"keys": ["a b", "db"]}),
        (["vault.list_secrets", "old/", "keys_only=True"], ["app"]),
        (["sdb.get", "sdb://store/secret/common/db?word"], "second-walnut"),
        (["sdb.get", "sdb://store/secret/common/db"], {"word": "second-walnut"}),
        (["sdb.get", "sdb://store/old/absent/word"], None),
        (["config.get", "uri"], "old-pecan"),
    ]:
        equal(answer("h1", *words), wanted)
    equal(answer("h1", "vault.read_secret", "secret/common/db", "metadata=True")["metadata"]["version"], 2)
    says(brine("h1", "vault.read_secret", "secret/hosts/h2", fails=True), "denies secret/hosts/h2", "saltstack/h1", but="almond")
    says(brine("h1", "vault.read_secret", "old/../secret/master", fails=True), "`..`")


def check_templates() -> None:
    write("salt/app/conf", "{{ salt['vault.read_secret']('secret/hosts/' ~ grains.id, key) }} {{ given }} "
                           "{{ salt['cmd.run']('echo once >>/srv/ran; cat /srv/ran', python_shell=true) }} "
                           "{{ salt['config.get']('uri') }}")
    write("salt/app/chosen", "{{ salt['vault.read_secret'](salt['cmd.run']('echo old/app'), 'word') }}")
    write("salt/app/init.sls", """
/srv/conf:
  file.managed:
    - source: salt://app/conf
    - template: jinja
    - context: {key: own, given: {{ salt['vault.read_secret']('secret/common/db', 'word') }} }
""")
    brine("h1", "cmd.run", "echo old >/srv/conf")
    says(brine("h1", "state.apply", "app"), "+********** ********** once **********")
    equal(answer("h1", "file.read", "/srv/conf"), "one-almond second-walnut once old-pecan")
    equal(answer("h1", "file.read", "/srv/ran"), "once\n")
    chosen = ["state.single", "file.managed", "/srv/chosen", "source=salt://app/chosen", "template=jinja"]
    says(brine("h1", *chosen, fails=True), "only for a salt:// template")
    says(brine("h1", "state.single", "module.run", "x", "vault.read_secret=[old/app]", fails=True), "only for a salt")
    brine("h1", "grains.setval", "planted", "sdb://osenv/MASTER_TOKEN")
    says(brine("h1", "config.get", "planted", fails=True), "is a grain", but=os.environ["MASTER_TOKEN"])
    says(brine("h1", "test.get_opts"), '"id": "h1"', but=os.environ["MASTER_TOKEN"])


def check_config_and_roster() -> None:
    roster = (SITE / "roster").read_text()
    write("words.yaml", "a: {b: filed-hazel}")
    configure(new_layout() + f"\nfiled: {{driver: yaml, files: [{SITE}/words.yaml]}}\npillar: {{b: 'sdb://filed/a:b'}}")
    write("roster", roster.replace("user: root", "user: sdb://store/secret/master/login"))
    equal(answer("h2", "cmd.run", "whoami"), "ops")
    equal(answer("h2", "pillar.get", "b"), "filed-hazel")
    write("roster", roster.replace("user: root", "user: sdb://absent/login"))
    says(brine("h2", "test.ping", fails=True), "no sdb profile 'absent'")
    write("roster", roster)


def check_local() -> None:
    write("minion", f"root_dir: {SITE}\nfile_roots: {{base: [{SITE}/salt]}}\nosenv: {{driver: env}}\n"
                    f"vault: {{url: '{URL}', verify: false, auth: {{token: 'sdb://osenv/VAULT_TOKEN'}}}}")
    write("made", "old\n")
    says(brine("--local", "--id=here", "state.single", "file.managed", f"{SITE}/made", "source=salt://app/chosen",
               "template=jinja"), "+**********")
    equal((SITE / "made").read_text(), "old-pecan")


class NothingHere(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(404)

    def log_message(self, *_: object) -> None:
        pass


def check_failures() -> None:
    """None may pass for a secret that is missing."""
    write("pillar/own.sls", "{}")
    other = HTTPServer(("127.0.0.1", 0), NothingHere)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    for layout, complaint in [
        (new_layout(token="expired"), "cannot issue the host's token"),
        (new_layout(verify=True), "cannot reach Vault"),
        (new_layout(url="https://127.0.0.1:1"), "cannot reach Vault"),
        (new_layout(url=f"http://127.0.0.1:{other.server_port}"), "not as Vault"),
        (STORES, "`vault` in the master config"),
    ]:
        configure(layout)
        says(brine("h1", "pillar.items", fails=True), "Failed to load ext_pillar vault", complaint)
        configure(layout + "\nexclude_ext_pillar: [vault]")
        says(brine("h1", "vault.read_secret", "old/app", "default=x", fails=True), complaint)


def check_sops() -> None:
    write("age.key", run("age-keygen"))
    seal = ["sops", "--encrypt", "--age", run("age-keygen", "-y", f"{SITE}/age.key"),
            "--input-type=yaml", "--output-type=yaml"]
    write("pillar/top.sls", "base: {'*': [whole, part]}")
    write("pillar/whole.sls", run(*seal, "/dev/stdin", feed="#!sops|yaml\nwhole: {word: whole-acorn, port: 5432}"))
    part = run(*seal, "--encrypted-regex=^part$", "/dev/stdin", feed="#!sops|yaml\npart: part-acorn\nopen: plain-oak")
    write("pillar/part.sls", part.replace("\n", "\r\n"))
    state = ("#!sops|jinja|yaml\na: {test.show_notification: [text: sls-acorn]}\n"
             "b: {test.show_notification: [text: '{{ pillar.part }} {{ pillar.open }}']}")
    write("salt/sealed.sls", run(*seal, "/dev/stdin", feed=state))
    configure(f"sops_env: {{SOPS_AGE_KEY_FILE: {SITE}/age.key}}")
    equal(answer("h1", "pillar.items"),
          {"whole": {"word": "whole-acorn", "port": 5432}, "part": "part-acorn", "open": "plain-oak"})
    says(brine("h1", "state.apply", "sealed", "--show-secrets"), "sls-acorn", "part-acorn plain-oak")
    says(brine("h1", "state.apply", "sealed"), "********** plain-oak", but="acorn")
    write("pillar/part.sls", part.replace("plain-oak", "forged"))
    says(brine("h1", "pillar.items", fails=True), "part.sls", "MAC mismatch", but="acorn")
    configure("")
    says(brine("h1", "pillar.items", fails=True), "whole.sls", "sops failed")
    write("salt/top.sls", "base: {'*': [sealed, asks]}")
    write("salt/asks.sls", "{{ pillar.whole.word }}-{{ salt['vault.read_secret']('old/app', 'word') }}: test.nop")
    configure(new_layout(url="https://127.0.0.1:1") + "\nexclude_ext_pillar: [vault]")
    says(brine("--check", "h1"), "sops could not decrypt", "vault.read_secret")


def main() -> None:
    os.environ.update(VAULT_ADDR=URL, VAULT_CACERT=str(AUTHORITY), VAULT_TOKEN="root-token")
    serve = ["vault", "server", "-dev-tls", f"-dev-tls-cert-dir={SITE}", "-dev-root-token-id=root-token"]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(100):
                if not subprocess.run(["vault", "kv", "put", "secret/up", "a=b"], capture_output=True,
                                      check=False).returncode:
                    break
                time.sleep(0.2)
            fill_vault()
            for check in (check_pillar_and_functions, check_templates, check_config_and_roster, check_local,
                          check_failures, check_sops):
                check()
                print("pass", check.__name__, flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

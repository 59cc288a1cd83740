"""The hosts file, crontabs and authorized keys."""

import base64

from model import FOLDER, KEEPER, Args, Node

from .dice import Dice

ADDRESSES = ["10.0.0.1", "10.0.0.1", "10.0.0.2", "10.0.0.11", "::1"]
HOSTS = ["web", "web", "db", "web.example.com", "new"]
MANAGED = "# Lines below here are managed by Salt, do not edit"
COMMANDS = ["/bin/job", "/bin/job", "echo a  b", "run --x=1 > /dev/null", "echo café"]
# Salt cannot parse these, though cron and sshd can, or pass over them.
TABBED_JOB, STRAY_REMARK, NO_KEY = "7\t7\t*\t*\t*\t/bin/tabbed", "# the end", "not a key"
KEYS = [base64.b64encode(f"key number {number}".encode()).decode() for number in range(3)]


def hosts_file(dice: Dice) -> None:
    pool = ["127.0.0.1 localhost", "10.0.0.1 web", "10.0.0.1\tdb  web.example.com", "10.0.0.2 web db # both", "10.0.0.11 web # one # two",
            "::1 localhost", "# 10.0.0.1 old", "", "  10.0.0.3 café"]
    dice.place({"file": 16, "link": 2, "missing": 1}, dice.content(dice.some(pool, 6, 1)), "hosts")


def addresses(dice: Dice) -> str | list[str]:
    return dice.choice(ADDRESSES) if dice.chance(0.7) else dice.some(ADDRESSES[1:], 2, 1)


def host_present(dice: Dice) -> Args:
    hosts_file(dice)
    return {"name": dice.choice(HOSTS), "ip": "10.0.0.300" if dice.chance(0.02) else addresses(dice)} | dice.options(clean=[True], comment=["both", "mine"])


def host_absent(dice: Dice) -> Args:
    hosts_file(dice)
    return {"name": dice.choice(HOSTS), "ip": addresses(dice)}


def host_only(dice: Dice) -> Args:
    hosts_file(dice)
    return {"name": dice.choice(ADDRESSES), "hostnames": dice.choice(HOSTS) if dice.chance(0.3) else dice.some(HOSTS[1:], 2)}


def crontab(dice: Dice) -> Args:
    user = dice.choice(["root", "ops"])
    jobs = ["# SALT_CRON_IDENTIFIER:/bin/job\n* * * * * /bin/job", "# nightly SALT_CRON_IDENTIFIER:one\n5 2 * * * echo a  b",
            "0 * * * * run --x=1 > /dev/null", "# two\n# lines SALT_CRON_IDENTIFIER:two\n#DISABLED#5 * * * * /bin/off",
            "# SALT_CRON_IDENTIFIER:echo café\n@daily echo café", "MAILTO=ops", "PATH=/bin:/usr/bin", 'EMPTY=""', ""]
    lines = dice.some(["# mine", "MAILTO=me", "1 1 * * * /bin/job", ""], 2)
    if dice.chance(0.8):
        lines += [MANAGED, *dice.some(jobs, 5)] + [TABBED_JOB] * dice.chance(0.04) + [STRAY_REMARK] * dice.chance(0.04)
    dice.tree["crontabs"], dice.subject = FOLDER, f"crontabs/{user}"
    if dice.chance(0.9):
        dice.tree[dice.subject] = Node("file", "".join(f"{line}\n" for line in lines).encode())
    return {"user": user}


def cron_present(dice: Dice) -> Args:
    args = {"name": dice.choice(COMMANDS)} | crontab(dice) | dice.options(0.3, identifier=["one", "two", "fresh"])
    when = dice.options(0.3, minute=[5, "0", "*/5", "1,2", 61], hour=[2, "1-3"], dayweek=["MON", 0])
    return args | (dice.options(0.2, special=["@daily", "@reboot"]) or when) | dice.options(comment=["nightly", "two\nlines"], commented=[True])


def cron_absent(dice: Dice) -> Args:
    return {"name": dice.choice(COMMANDS)} | crontab(dice) | dice.options(identifier=["one", "two", "fresh"], special=["@daily", "@reboot"])


def env_absent(dice: Dice) -> Args:
    return {"name": dice.choice(["MAILTO", "PATH", "EMPTY", "NEW"])} | crontab(dice)


def env_present(dice: Dice) -> Args:
    return env_absent(dice) | {"value": dice.choice(["ops", "/bin:/usr/bin", "a b", "a=b", "", 5])}


def cron_file(dice: Dice) -> Args:
    text = dice.choice([b"1 1 * * * /bin/job\n", b"# mine\n", b"MAILTO=me\n\n@daily x\n", b"not a job\n"])
    return {"name": dice.serve("tab", Node("file", text))} | crontab(dice)


def key_file(dice: Dice) -> Args:
    pool = [f"ssh-rsa {KEYS[0]} me@here", f"ssh-rsa {KEYS[0]}", f'no-pty,command="a b" ssh-ed25519 {KEYS[1]} two words',
            f"# ssh-rsa {KEYS[2]} old", f"  ssh-rsa {KEYS[2]} café", "# note", "", NO_KEY]
    own, args = (KEEPER, KEEPER), {"user": "nobody-here" if dice.chance(0.02) else "keeper"} | dice.options(0.15, config=["%h/.ssh/%u.keys"])
    dice.subject = "home/.ssh/" + ("keeper.keys" if "config" in args else "authorized_keys")
    nodes = [("home", Node("folder", None, 0o755, own)), ("home/.ssh", Node("folder", None, 0o700, own)),
             (dice.subject, Node("file", dice.content(dice.some(pool, 5, 1)), dice.choice([0o600, 0o644]), own))]
    dice.tree |= nodes[:dice.weighted({0: 1, 1: 2, 2: 2, 3: 20})]
    return args


def key(dice: Dice) -> str:
    blob = dice.choice(KEYS)
    return dice.choice([blob, blob, f"{blob} me@here", f"ssh-rsa {blob} me@here", f'no-pty,command="a b" ssh-ed25519 {blob} two words'])


def auth(dice: Dice) -> Args:
    args = key_file(dice)
    if dice.chance(0.15):
        lines = [f"ssh-rsa {blob} me@here\n" for blob in dice.some(KEYS, 2, 1)]
        return args | {"name": "keys", "source": dice.serve("keys", Node("file", "".join(lines).encode()))}
    args["name"] = "no*base64" if dice.chance(0.02) else key(dice)
    return args | dice.options(enc=["ed25519", "ssh-rsa", "ecdsa"], comment=["me@here", "café"], options=[["no-pty"], ["no-pty", 'command="a b"']])


def auth_manage(dice: Dice) -> Args:
    keys = [dice.choice([blob, f"ssh-rsa {blob} me@here"]) for blob in dice.some(KEYS, 2)]
    return key_file(dice) | {"name": "keys", "ssh_keys": keys}


STATES = {
    "host.present": (2, host_present), "host.absent": (1, host_absent), "host.only": (1, host_only),
    "cron.present": (3, cron_present), "cron.absent": (1, cron_absent), "cron.env_present": (1, env_present),
    "cron.env_absent": (1, env_absent), "cron.file": (1, cron_file),
    "ssh_auth.present": (3, auth), "ssh_auth.absent": (2, auth), "ssh_auth.manage": (1, auth_manage),
}

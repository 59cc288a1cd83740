"""The systemd unit, on h1, which watches h2."""

import shutil

from lab import BRINE, KEYS, LAB, on, root, wait_until, write

CONTROLLER, HOST = root("h1"), root("h2")

shutil.copy(BRINE, CONTROLLER / "usr/local/bin/brine")
shutil.copy(LAB / "../../packaging/brine-watch.service", CONTROLLER / "etc/systemd/system")
shutil.copy(KEYS / "id", CONTROLLER / "root/.ssh/id_ed25519")
shutil.copy(KEYS / "known_hosts", CONTROLLER / "root/.ssh")
write(CONTROLLER / "etc/salt/roster", {"h2": "h2.test"})
write(CONTROLLER / "srv/pillar/top.sls", {"base": {"*": ["watch"]}})
write(CONTROLLER / "srv/pillar/watch.sls", {"schedule": {"slow": {"function": "state.apply", "args": ["slow"], "hours": 1}}})
write(CONTROLLER / "srv/salt/slow.sls", "touch /srv/began; sleep 10; touch /srv/ended: cmd.run")

on("h1", "systemd-analyze verify --man=no brine-watch.service && systemctl enable -q --now brine-watch")
wait_until("the state starts", (HOST / "srv/began").exists)
on("h1", "systemctl reload brine-watch")
wait_until("the reload", lambda: "read again" in on("h1", "journalctl -u brine-watch"))
assert not (HOST / "srv/ended").exists()
on("h1", "systemctl stop brine-watch")
assert (HOST / "srv/ended").exists()
assert on("h1", "systemctl show --value -p Result brine-watch") == "success\n"
print("the unit starts, reloads, and stops after the running state")

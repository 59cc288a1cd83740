//! What a state must not be able to do while it plans. `dry-run`, beside this file, expects each
//! marked error.

use crate::runtime::prelude::*;

fn plans(host: &Host) {
    let _ = host.write_file("/etc/motd", "text"); // E0599
    let _ = host.remove("/etc/motd"); // E0599
    let _ = host.run(&Command::new("reboot")); // E0599
    let _ = host.probe(&Command::new("reboot")); // E0308
    let _ = host.ask(Command::new("reboot")); // E0308
    let _ = host.start_and_wait(&Command::new("reboot")); // E0624
    let _ = Command::new("reboot").run_plainly(); // E0624
    let _ = host.call("system.reboot", Arguments::default()); // E0624
    let _ = Live::new(Scope::clone(host)); // E0624
    let _ = Plan::already_right("").carry_out(host); // E0308
    let _ = host.read("/etc/motd");
    let _ = host.ask(Query::new("uptime"));
}

fn works(live: &Live) {
    let _ = live.write_file("/etc/motd", "text");
    let _ = live.remove("/etc/motd");
    let _ = live.run(&Command::new("reboot"));
    let _ = live.call("system.reboot", Arguments::default());
    let _ = Plan::already_right("").carry_out(live);
}

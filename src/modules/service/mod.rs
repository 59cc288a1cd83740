//! Services, under any init system.

mod functions;
mod init;
mod states;

use crate::runtime::providers::HasProviders;

inventory::submit! {
    HasProviders { module: "service", check: |host| host.init().map(drop) }
}

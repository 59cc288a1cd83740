//! Where a minion keeps things on the machine that this runs on.

pub const WINDOWS_PKI: &str = r"C:\ProgramData\Salt Project\Salt\conf\pki\minion";
pub const WINDOWS_REPOSITORY: &str =
    "https://packages.broadcom.com/artifactory/saltproject-generic/windows";

macro_rules! places {
    ($($(#[$attribute:meta])* $name:ident = $unix:expr, $windows:expr;)*) => {$(
        $(#[$attribute])*
        pub const $name: &str = if cfg!(windows) { $windows } else { $unix };
    )*};
}

#[cfg(windows)]
pub const CONFIG: &str = r"C:\ProgramData\Salt Project\Salt\conf";

places! {
    PKI = "/etc/salt/pki/minion", WINDOWS_PKI;
    DROP_IN = "/etc/salt/minion.d/zz-brine.conf",
        r"C:\ProgramData\Salt Project\Salt\conf\minion.d\zz-brine.conf";
    ID = "/etc/salt/minion_id", r"C:\ProgramData\Salt Project\Salt\conf\minion_id";
    LOG = "/var/log/salt/minion", r"C:\ProgramData\Salt Project\Salt\var\log\salt\minion";
    /// It is there from a change of the settings until the minion has been restarted with them.
    RESTART_MARK = "/etc/salt/.restart-needed",
        r"C:\ProgramData\Salt Project\Salt\conf\.restart-needed";
}

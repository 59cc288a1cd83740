//! Becoming another account, through sudo or doas.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::script::sh;

/// In the prompt of each doas. It cannot be given another, so the controller is told when it starts.
pub const DOAS_PROMPT: &str = "assword:";

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sudo {
    /// Use doas even where there is a sudo.
    pub doas: bool,
    pub user: Option<String>,
    pub password: Option<String>,
}

/// What sudo prints when it wants the password.
pub fn prompt(token: &str) -> String {
    format!("{token}%password")
}

impl Sudo {
    /// The words that run those after them as the other account, once `setup` has run.
    pub(super) fn prefix(&self, token: &str, setup: &str, tty: bool) -> Result<String> {
        // sudo relays between two terminals, of which this sets up the outer.
        let terminal = if tty { "stty raw -echo -iexten;" } else { "" };
        let wants_doas = if self.doas {
            "true"
        } else {
            "! command -v sudo >/dev/null && command -v doas >/dev/null"
        };
        // `%%` keeps the prompt from appearing in the command line itself.
        let sudo = match self.password {
            Some(_) => format!("sudo -S -p {}", prompt(token).replace('%', "%%")),
            None => "sudo -n".to_owned(),
        };
        let doas = match self.password {
            Some(_) if tty => format!("printf '%s doas\\n' {token};exec doas"),
            _ => "exec doas -n".to_owned(),
        };
        let user: Vec<&str> = self.user.iter().flat_map(|user| ["-u", user]).collect();
        sh(
            &format!("{setup}{terminal}if {wants_doas};then {doas} \"$@\";fi;exec {sudo} \"$@\""),
            &user,
        )
    }

    pub(super) fn failure(&self) -> &'static str {
        match (self.doas, &self.password) {
            (true, None) => {
                "cannot start the thin through doas (the roster's `passwd` gives it a password)"
            }
            (true, Some(_)) => "cannot start the thin through doas",
            (false, None) => {
                "cannot start the thin through sudo (the roster's `passwd` and `tty: true` give \
                 sudo, or doas in its place, what it may want)"
            }
            (false, Some(_)) => {
                "cannot start the thin through sudo (for doas with a password, set `doas: true` \
                 in the roster)"
            }
        }
    }
}

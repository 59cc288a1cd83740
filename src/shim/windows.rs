//! Starts the thin on a Windows host, whose login shell is cmd.exe or PowerShell.
//!
//! sshd starts a command in the account's profile, which only that account and administrators can
//! write to. Paths from there need no quoting, so one command line suits both shells.

use anyhow::{Context, Result, bail, ensure};

use super::link::Heard;
use super::{Launch, Link, Thin, upload};
use crate::ssh::{Connection, random_token};

/// Goes before each `sh` command. It costs a Unix shell nothing, and keeps those of Windows from
/// running pieces of the script: to cmd.exe the line is a label, and PowerShell cannot parse it.
pub const GUARD: &str = ": </dev/null;";

/// sshd gives cmd.exe the command between quotes, and PowerShell as one argument. Between double
/// quotes, the first would expand `%NAME%` just as the inner cmd.exe does, and the second acts only
/// on what is refused here.
fn through_cmd(line: &str) -> Result<String> {
    ensure!(
        !line.contains(|c: char| "\"$`".contains(c) || !(' '..='~').contains(&c))
            && !line.ends_with('\\'),
        "{line:?} cannot be passed to a login shell of Windows"
    );
    Ok(format!(r#"cmd /d /c "{line}""#))
}

struct Visit<'a> {
    launch: &'a Launch,
    connection: &'a Connection,
    token: String,
    folder: String,
}

/// `None` if the host is not Windows after all.
pub async fn start(launch: &Launch, connection: &Connection) -> Result<Option<Link>> {
    let token = random_token();
    let folder = match launch.random_dir {
        true => format!(".brine-{token}"),
        false => ".brine".into(),
    };
    let visit = Visit {
        launch,
        connection,
        token,
        folder,
    };
    let usable = refuse_settings(launch).and_then(|()| Thin::for_windows());
    let Some((processor, mut link)) = visit.greet(usable.as_ref().ok()).await? else {
        return Ok(None);
    };
    let thin = usable?;
    if visit.is_ready(&mut link).await.is_ok() {
        return Ok(Some(link));
    }
    let installed = async {
        visit.install(&thin).await?;
        let greeted = visit.greet(Some(&thin)).await?;
        let (_, mut link) = greeted.context("cmd.exe no longer answers")?;
        visit.is_ready(&mut link).await.map(|()| Some(link))
    };
    installed.await.with_context(|| {
        format!(
            "cannot install the thin in {} in the account's profile; see that a program for \
             x86_64 may run there (the processor is {processor})",
            visit.folder
        )
    })
}

fn refuse_settings(launch: &Launch) -> Result<()> {
    let settings = [
        ("sudo", launch.sudo.is_some()),
        ("tty", launch.tty),
        ("thin_dir", launch.thin_dir.is_some()),
        ("set_path", launch.set_path.is_some()),
        ("thin: false", launch.thin == Some(false)),
    ];
    match settings.into_iter().find(|(_, is_set)| *is_set) {
        Some((name, _)) => {
            bail!("`{name}` is not supported on Windows; take it out of this host's roster entry")
        }
        None => Ok(()),
    }
}

impl Visit<'_> {
    fn place_of(&self, thin: &Thin) -> String {
        format!(r"{}\thin-{}.exe", self.folder, thin.id)
    }

    async fn run(&self, line: &str) -> Result<Link> {
        Ok(Link::new(
            self.connection.exec(&through_cmd(line)?, false).await?,
        ))
    }

    /// Returns the host's processor, and starts the thin if it is there.
    async fn greet(&self, thin: Option<&Thin>) -> Result<Option<(String, Link)>> {
        let Visit { token, folder, .. } = self;
        let mut line = format!("echo {token} %OS% %PROCESSOR_ARCHITECTURE%");
        if let Some(thin) = thin {
            let (place, id) = (self.place_of(thin), &thin.id);
            let wipe = self.launch.wipe.then(|| format!("& rmdir /s /q {folder}"));
            let wipe = wipe.unwrap_or_default();
            line += &format!("& if exist {place} ({place} start {id} {token}{wipe})");
        }
        let mut link = self.run(&line).await?;
        Ok(match link.hear(token, self.launch.patience()).await {
            Ok(Heard::Line(said)) => said.strip_prefix("Windows_NT ").map(|it| (it.into(), link)),
            _ => None,
        })
    }

    async fn is_ready(&self, link: &mut Link) -> Result<()> {
        let heard = link.hear(&self.token, upload::STEP_TIME).await?;
        ensure!(
            matches!(heard, Heard::Line(said) if said == "ready"),
            "the thin did not start"
        );
        Ok(())
    }

    /// Runs a line, and waits until it has said the token.
    async fn complete(&self, line: &str) -> Result<()> {
        let mut link = self.run(line).await?;
        link.hear(&self.token, upload::STEP_TIME).await?;
        // Hanging up would kill the rest of it.
        let ended = async { while link.bytes().await.is_ok() {} };
        Ok(tokio::time::timeout(upload::STEP_TIME, ended).await?)
    }

    async fn install(&self, thin: &Thin) -> Result<()> {
        let Visit { token, folder, .. } = self;
        let (name, place, id) = (format!("new-{token}.exe"), self.place_of(thin), &thin.id);
        let new = format!(r"{folder}\{name}");
        self.complete(&format!("mkdir {folder}& echo {token} made"))
            .await?;
        let copied = self.copy(&name, &thin.unpacked()?).await;
        copied.context("OpenSSH's scp.exe did not take it")?;
        // The move fails while another job runs a thin of that name, which then will do.
        self.complete(&format!(
            "({new} settle {id}&& (move /y {new} {place}& echo {token} settled))& \
             if exist {new} del {new}"
        ))
        .await
    }

    /// No shell of Windows can copy bytes from its input, but OpenSSH brings `scp`.
    async fn copy(&self, name: &str, program: &[u8]) -> Result<()> {
        log::debug!("uploading the thin for Windows, {} bytes", program.len());
        let receiver = format!("scp -d -t {}", self.folder);
        let mut link = Link::new(self.connection.exec(&receiver, false).await?);
        let header = format!("C0700 {} {name}\n", program.len());
        for message in [&[], header.as_bytes(), &[program, &[0]].concat()] {
            for piece in message.chunks(upload::PIECE) {
                tokio::time::timeout(upload::STEP_TIME, link.send(piece)).await?;
            }
            // It answers its start and each message with a zero, or with a complaint.
            let answer = tokio::time::timeout(upload::STEP_TIME, link.bytes()).await??;
            let complaint = String::from_utf8_lossy(&answer[1..]);
            ensure!(answer == [0], "{}", complaint.trim());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_let_through_stays_one_literal_text_in_both_shells() {
        let alphabet = Vec::from_iter("ab /\\&()%.-'\"$`\n“é".chars());
        let mut passed = 0;
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let letters = 0..random.usize(1..8);
            let line = String::from_iter(letters.map(|_| alphabet[random.usize(..alphabet.len())]));
            let Ok(command) = through_cmd(&line) else {
                continue;
            };
            passed += 1;
            let quoted = command.strip_prefix("cmd /d /c \"").unwrap();
            // cmd.exe ends the text at a quote or the line's end. PowerShell also ends it at a
            // typographic quote, and expands in it.
            let end = quoted.find(['"', '\n', '“', '$', '`']).unwrap();
            assert_eq!(
                (&quoted[..end], &quoted[end..]),
                (&*line, "\""),
                "seed {seed}"
            );
        }
        assert!(passed > 500, "only {passed} were let through");
    }
}

//! A minion's identity on its own host, and its acceptance on the master.

use super::Files;
use super::places::{DROP_IN, ID, PKI, RESTART_MARK};
#[cfg(windows)]
use super::windows::{make_private_key, public_key};
use crate::data::hash::Algorithm;
use crate::data::yaml;
use crate::runtime::prelude::*;

state! {
    /// A step of `minion.handoff`: write a minion's settings, make its key on the host, and pin its
    /// master's key.
    "handoff.identity" strict => identity(Identity {
        /// The minion's settings, with `id` and `master`.
        config: Map,
        /// The master's public key.
        master_key: Option<String>,
    }),
    /// A step of `minion.handoff`, run on the master: accept a minion's public key.
    "handoff.accepted" strict => accepted(Accepted {
        /// The minion's ID.
        name: String,
        /// Its public key; none in a dry run on a host that has none yet.
        key: Option<String>,
        /// The master's `pki_dir`.
        pki_dir: AbsPath,
        /// Replace another accepted key of this ID, or one that was rejected.
        force: bool,
    }),
}

/// As a minion computes it for `master_finger`: over the key's Base64 lines, each with its line
/// ending.
pub fn fingerprint(pem: &str) -> String {
    let body: String = pem
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with("-----"))
        .flat_map(|line| [line, "\n"])
        .collect();
    let digest = Algorithm::Sha256.of_bytes(body.as_bytes());
    (0..digest.len())
        .step_by(2)
        .map(|at| &digest[at..at + 2])
        .collect::<Vec<_>>()
        .join(":")
}

fn identity(Identity { config, master_key }: Identity, host: &Host) -> Result<Plan> {
    #[cfg(windows)]
    super::windows::ensure_config_is_trusted(host)?;
    let (private, public) = (
        Path::new(PKI).join("minion.pem"),
        Path::new(PKI).join("minion.pub"),
    );
    let id = config
        .get("id")
        .context("`config` needs an id")?
        .to_string();
    let mut files = vec![
        (
            DROP_IN.into(),
            yaml::dump(&config.into(), yaml::Flow::Never).into_bytes(),
        ),
        (ID.into(), id.into_bytes()),
    ];
    // The minion saves it again in its own layout.
    let pinned = Path::new(PKI).join("minion_master.pub");
    let held = host.read_text(&pinned)?.map(|key| fingerprint(&key));
    files.extend(
        master_key
            .filter(|key| held != Some(fingerprint(key)))
            .map(|key| (pinned, key.into_bytes())),
    );
    let files = Files(files);
    let mut predicted = files.predict(host)?;
    predicted.extend(
        [&private, &public]
            .into_iter()
            .filter(|path| !host.exists(path))
            .map(|path| (path.into(), "created".into())),
    );
    if predicted.is_empty() {
        return Ok(Plan::already_right(
            "The minion's settings and keys are in place",
        ));
    }
    Ok(Plan::change(
        "The minion's settings and keys would be written",
        predicted.clone(),
        move |live| {
            live.create_parents(PKI, Attributes::mode(0o755))?;
            live.create_folders(PKI, Attributes::mode(0o700))?;
            // The installer has made it, and a new file has the permissions of its folder.
            #[cfg(windows)]
            live.make_private(PKI.as_ref())?;
            live.write_file(RESTART_MARK, "")?;
            files.write(0o644, live)?;
            if !live.exists(&private) {
                live.remove(&public)?;
                live.swap_in(&private, &|draft| make_private_key(draft, live))?;
            }
            if !live.exists(&public) {
                live.write_file_as(
                    &public,
                    public_key(&private, live)? + "\n",
                    Attributes::mode(0o644),
                )?;
            }
            Ok(Outcome::ok("The minion's settings and keys were written").with_changes(predicted))
        },
    ))
}

/// With the host's own tools, one of which any host with OpenSSH has, so that the thin need carry
/// no RSA.
#[cfg(unix)]
fn make_private_key(path: &Path, live: &Live) -> Result<()> {
    let command = match live.has_program("ssh-keygen") {
        true => Command::new("ssh-keygen")
            .args(["-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f"])
            .arg(path),
        false => Command::new("openssl")
            .args(["genrsa", "-out"])
            .arg(path)
            .arg("2048"),
    };
    live.must(command)
        .context("cannot make the minion's key; the host needs ssh-keygen or openssl")?;
    live.set_attributes(path, Attributes::mode(0o400))
}

#[cfg(unix)]
fn public_key(private: &Path, host: &Host) -> Result<String> {
    host.ask(match host.has_program("ssh-keygen") {
        true => Query::new("ssh-keygen")
            .args(["-e", "-m", "PKCS8", "-f"])
            .arg(private),
        false => Query::new("openssl")
            .args(["rsa", "-pubout", "-in"])
            .arg(private),
    })
}

fn is_public_key(text: &str) -> bool {
    let body = text
        .trim()
        .strip_prefix("-----BEGIN PUBLIC KEY-----")
        .and_then(|rest| rest.strip_suffix("-----END PUBLIC KEY-----"));
    body.is_some_and(|body| {
        body.len() < 4096
            && body
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte))
    })
}

fn accepted(
    Accepted {
        name,
        key,
        pki_dir,
        force,
    }: Accepted,
    host: &Host,
) -> Result<Plan> {
    ensure!(
        !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', '\0']),
        "Salt does not take '{name}' as an ID; rename it in the roster"
    );
    ensure!(
        key.as_deref().is_none_or(is_public_key),
        "what {name} gave as its public key is not one"
    );
    let folder = host.metadata(pki_dir.join("minions"))?;
    let folder = folder.with_context(|| {
        format!("{pki_dir} has no `minions` folder; set `master_pki` to the master's pki_dir")
    })?;
    let [path, pending, denied, rejected] = [
        "minions",
        "minions_pre",
        "minions_denied",
        "minions_rejected",
    ]
    .map(|state| pki_dir.join(state).join(&name));
    let held = host.read_text(&path)?;
    let is_same = held
        .as_deref()
        .zip(key.as_deref())
        .is_some_and(|(held, key)| held.trim() == key.trim());
    ensure!(
        force || held.is_none() || is_same,
        "The master has accepted another key for {name}. If this host replaces that one, pass \
         force=True"
    );
    ensure!(
        force || !host.exists(&rejected),
        "The master has rejected {name}. To accept it all the same, pass force=True"
    );
    // The master looks in the other folders first.
    let leftovers: Vec<_> = [pending, denied, rejected]
        .into_iter()
        .filter(|path| host.exists(path))
        .collect();
    if is_same && leftovers.is_empty() {
        return Ok(Plan::already_right(format!(
            "The master has accepted {name}"
        )));
    }
    let changes = map! {"accepted" => key.as_deref().map_or("a new key".into(), fingerprint)};
    Ok(Plan::change(
        format!("The master would accept {name}"),
        changes.clone(),
        move |live| {
            // A packaged master runs as the user `salt`.
            let owner = if crate::sys::os::is_root() {
                Attributes::of(&folder)
            } else {
                Attributes::default()
            };
            live.write_file_as(
                &path,
                key.context("`key` is needed")?,
                Attributes {
                    mode: Some(0o644),
                    ..owner
                },
            )?;
            leftovers
                .iter()
                .try_for_each(|path| live.remove(path).map(drop))?;
            Ok(Outcome::ok(format!("The master now accepts {name}")).with_changes(changes))
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pem(body: &str) -> String {
        format!("-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n")
    }

    #[test]
    fn a_fingerprint_is_the_one_that_a_minion_computes() {
        let salts = "b1:d9:41:c7:78:ca:2b:8a:bf:df:5c:da:73:9b:bc:87:37:f2:ad:4e:94:31:e4:d5:9b:1f:a2:50:cb:1b:5f:5a";
        assert_eq!(fingerprint(&pem("AAAA\nBBBB")), salts);
        assert_eq!(
            fingerprint(&pem("AAAA\n\nBBBB").replace('\n', "\r\n")),
            salts
        );
    }

    #[test]
    fn another_accepted_key_stays_unless_forced_and_no_id_leaves_the_folder() {
        let (live, pki) = (Live::for_tests(), tempfile::tempdir().unwrap());
        live.create_folders(pki.path().join("minions"), Attributes::default())
            .unwrap();
        let accept = |name: &str, key: &str, force| {
            let pki_dir = AbsPath::from_value(pki.path().into()).unwrap();
            accepted(
                Accepted {
                    name: name.into(),
                    key: Some(key.into()),
                    pki_dir,
                    force,
                },
                &live,
            )?
            .carry_out(&live)
        };
        let held = || {
            live.read_text(pki.path().join("minions/web1"))
                .unwrap()
                .unwrap()
        };
        accept("web1", &pem("AAAA"), false).unwrap();
        assert!(
            accept("web1", &pem("BBBB"), false)
                .unwrap_err()
                .to_string()
                .contains("force=True")
        );
        assert!(
            accept("web1", "not a key", true).is_err()
                && accept("../master.pub", &pem("BBBB"), true).is_err()
        );
        assert_eq!(held(), pem("AAAA"));
        accept("web1", &pem("BBBB"), true).unwrap();
        assert_eq!(held(), pem("BBBB"));
    }
}

//! The states of `x509`. As in Salt, `file.managed` writes the file, and has a result of its own.

use super::{
    CERTIFICATE, KEY, KeyKind, REQUEST, Requesting, Signing, ask, pem, spare_key, with_keywords,
};
use crate::function::Binder;
use crate::runtime::prelude::*;
use crate::runtime::registry::find_state;
use crate::runtime::tools::words;
use crate::wire::Level;

const FILE_KEYWORDS: &str =
    "user group mode attrs makedirs dir_mode backup create follow_symlinks tmp_dir tmp_ext selinux";
/// Changes that need no new key or signature.
const OUTWARD: [&str; 3] = ["encoding", "passphrase", "additional_certs"];

arguments! {
    pub struct Target {
        /// The file's path.
        name: String,
        /// A command that must accept the new file.
        check_cmd: Option<String>,
        /// Those of `file.managed`, such as `user`, `mode` and `makedirs`. For a request or a
        /// certificate also the subject's parts, such as `CN`, and extensions.
        keywords: Rest,
    }
}

state! {
    /// Keep a private key, by default with the mode 0400. One that exists is replaced only for
    /// `new`, `overwrite`, or an `algo` or `keysize` that it does not have.
    "x509.private_key_managed" => private_key_managed(KeyManaged {
        kind: KeyKind,
        /// Make a new key on every run, as under a `prereq`.
        new: bool,
        /// Replace a file that is no key, or that the passphrase does not open.
        overwrite: bool,
        target: Target,
    }),
    /// Keep a certificate signing request.
    "x509.csr_managed" => csr_managed(RequestManaged { requesting: Requesting, target: Target }),
    /// Keep a certificate, signed by a key on the host.
    "x509.certificate_managed" => certificate_managed(CertificateManaged {
        /// Renew it when it has no more days left than this.
        days_remaining: i32 = 90,
        signing: Signing,
        target: Target,
    }),
    /// Keep the first entry of PEM text in a file.
    "x509.pem_managed" => pem_managed(PemManaged {
        /// The text, or a file that holds it.
        text: String,
        target: Target,
    }),
}

/// The arguments of `file.managed`.
#[derive(Clone)]
struct File(Map);

impl Target {
    /// And the keywords that are not the file's.
    fn file(self) -> (File, Map) {
        let mut keywords = self.keywords.0;
        let mut file =
            map! {"name" => self.name, "check_cmd" => self.check_cmd, "show_changes" => false};
        for keyword in words(FILE_KEYWORDS) {
            file.extend(
                keywords
                    .remove(keyword)
                    .map(|value| (keyword.into(), value)),
            );
        }
        (File(file), keywords)
    }
}

impl File {
    fn name(&self) -> &str {
        self.0.get_str("name").unwrap_or_default()
    }

    fn has_off(&self, flag: &str) -> Result<bool> {
        self.0
            .get(flag)
            .filter(|it| !it.is_null())
            .map_or(Ok(false), |it| Ok(!it.as_flag()?))
    }

    /// Without content, only its owner and mode are kept.
    fn plan(&self, contents: Option<Value>, host: &Host) -> Result<Plan> {
        let mut arguments = self.0.clone();
        arguments.extend(map! {"replace" => contents.is_some(), "contents" => contents});
        let entry = find_state("file.managed").context("file.managed is missing")?;
        (entry.0.body)(
            entry,
            &mut Binder::new("file.managed", arguments.into(), |_| false),
            host,
        )
    }

    /// Salt's `sub_state_run`.
    fn beside(&self, own: Outcome, of_file: Outcome) -> Outcome {
        let run = map! {
            "low" => map! {"state" => "file", "name" => self.name(), "fun" => "managed"},
            "result" => of_file.result,
            "comment" => of_file.comment,
            "changes" => of_file.changes,
        };
        own.with_extra("sub_state_run", vec![run])
    }
}

fn as_outcome(outcome: Result<Outcome>) -> Outcome {
    outcome.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")))
}

fn manage(what: &'static str, file: File, mut asked: Map, host: &Host) -> Result<Plan> {
    let expected = as_outcome(file.plan(None, host).and_then(|plan| plan.prediction(host)));
    if expected.result == Some(false) {
        let own = Outcome::failed("Problem while testing file.managed changes, see its output");
        return Ok(Plan::Settled(file.beside(own, expected)));
    }
    let (name, path) = (file.name(), host.state_path(file.name())?);
    asked.insert("name", &path);
    let drops_link = host.is_link(&path) && file.has_off("follow_symlinks")?;
    let exists = host.metadata(&path)?.is_some() && !drops_link;
    let changes = match exists {
        false if file.has_off("create")? => Map::new(),
        false if drops_link && what != KEY => map! {"created" => name, "replaced" => name},
        false => map! {"created" => name},
        true if asked.is_set("new") => map! {"replaced" => name},
        true => Map::from_value(ask(&format!("review {what}"), &asked, host)?)?,
    };
    let right = Outcome::ok(format!("The {what} is in the correct state"));
    if changes.is_empty() && expected.changes.is_empty() {
        return Ok(Plan::Settled(file.beside(right, expected)));
    }
    if exists && what != KEY && !changes.is_empty() {
        spare_key(&path, host)?;
    }
    let is_again = exists && (what == KEY || !changes.contains_key("replaced"));
    let verb = if is_again { "recreated" } else { "created" };
    let [predicted, done] = match changes.is_empty() {
        true => [right.clone(), right],
        false => [
            Outcome::pending(format!("The {what} would have been {verb}")),
            Outcome::ok(format!("The {what} has been {verb}")),
        ]
        .map(|outcome| outcome.with_changes(changes.clone())),
    };
    asked.insert(
        "keep",
        changes
            .keys()
            .all(|key| OUTWARD.iter().any(|name| key == *name)),
    );
    Ok(Plan::predict(
        file.beside(predicted, expected),
        move |live| {
            let made = (!changes.is_empty()).then(|| ask(&format!("make {what}"), &asked, live));
            let plan = file.plan(made.transpose()?, live);
            let written = as_outcome(plan.and_then(|plan| plan.carry_out(live)));
            let own = match (written.result, exists) {
                (Some(false), true) => {
                    Outcome::failed("Could not update file, see file.managed output")
                }
                (Some(false), _) => {
                    Outcome::failed("Could not create file, see file.managed output")
                }
                _ => done,
            };
            Ok(file.beside(own, written))
        },
    ))
}

fn private_key_managed(wanted: KeyManaged, host: &Host) -> Result<Plan> {
    let (mut file, keywords) = wanted.target.file();
    if !file.0.is_set("mode") {
        file.0.insert("mode", "0400");
    }
    let mut asked = with_keywords(
        wanted.kind.asked(),
        keywords,
        "x509.private_key_managed",
        host,
    )?;
    asked.extend(map! {"new" => wanted.new, "overwrite" => wanted.overwrite});
    manage(KEY, file, asked, host)
}

fn csr_managed(wanted: RequestManaged, host: &Host) -> Result<Plan> {
    let (file, keywords) = wanted.target.file();
    let asked = with_keywords(
        wanted.requesting.asked(),
        keywords,
        "x509.csr_managed",
        host,
    )?;
    ensure!(
        asked.is_set("private_key"),
        "Missing parameter private_key for x509.csr_managed"
    );
    manage(REQUEST, file, asked, host)
}

fn certificate_managed(wanted: CertificateManaged, host: &Host) -> Result<Plan> {
    let (file, keywords) = wanted.target.file();
    let mut asked = with_keywords(
        wanted.signing.asked(),
        keywords,
        "x509.certificate_managed",
        host,
    )?;
    ensure!(
        asked.is_set("signing_private_key"),
        "Creating a certificate locally at least requires a signing private key."
    );
    asked.insert("days_remaining", wanted.days_remaining);
    manage(CERTIFICATE, file, asked, host)
}

fn pem_managed(PemManaged { text, target }: PemManaged, host: &Host) -> Result<Plan> {
    let (mut file, keywords) = target.file();
    with_keywords(Map::new(), keywords, "x509.pem_managed", host)?;
    let mut entries = pem::entries_of(&text, None, host)?;
    if entries.len() > 1 {
        let warning =
            "only the first entry of `text` is written, as in Salt; use file.managed for all";
        host.log(Level::Warning, warning.into());
    }
    let entry = entries.swap_remove(0);
    let is_new = !host.exists(host.state_path(file.name())?);
    if entry.contains("PRIVATE KEY-----") && is_new && !file.0.is_set("mode") {
        file.0.insert("mode", "0600");
    }
    file.plan(Some(entry.into()), host)
}

//! Adding, changing and removing apt's repositories and their keys.

use base64::Engine;

use super::Options;
use super::apt_sources::{MAIN_LIST, Source, SourceFile};
use crate::function::CommaList;
use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct AptRepo {
        /// The file for a new entry, ending in `.list` or `.sources`.
        file: Option<AbsPath>,
        /// Keep nothing else in `file`.
        clean_file: bool,
        /// Components, in place of the line's.
        comps: Option<CommaList>,
        /// Architectures, in place of the line's.
        architectures: Option<CommaList>,
        /// A suite, in place of the line's.
        dist: Option<String>,
        /// An address, in place of the line's.
        uri: Option<String>,
        /// The keyring, as the `signed-by` option names it.
        signedby: Option<String>,
        /// Trust it without signatures.
        trusted: Option<bool>,
        /// Where to fetch the signing key.
        key_url: Option<String>,
        /// The signing key itself.
        key_text: Option<String>,
        /// The signing keys' IDs, to fetch from `keyserver`.
        keyid: Vec<String>,
        /// Where to fetch `keyid`.
        keyserver: Option<String>,
        /// Accept a `key_url` that starts with `http:`.
        allow_insecure_key: bool = true,
        /// Without `signed-by`, add the key with `apt-key`.
        aptkey: bool = true,
        /// `USER:PASSWORD` for a private PPA.
        ppa_auth: Option<String>,
        /// Refresh the package lists after a change.
        refresh: bool = true,
        /// An older name of `refresh`.
        refresh_db: Option<bool>,
        /// Merging entries that overlap.
        _consolidate: Unsupported,
    }
}

/// An entry that exists.
pub struct Found {
    file: SourceFile,
    place: usize,
    pub source: Source,
}

/// What `pkg.get_repo` returns for one type, address and suite of an entry.
pub fn describe(file: &Path, source: &Source, [kind, uri, suite]: [&String; 3]) -> Map {
    let [types, uris, suites] = [kind, uri, suite].map(|one| vec![one.clone()]);
    map! {
        "file" => file.display().to_string(),
        "comps" => source.comps.clone(),
        "disabled" => source.disabled,
        "enabled" => !source.disabled,
        "dist" => suite,
        "suites" => source.suites.clone(),
        "type" => kind,
        "types" => source.types.clone(),
        "uri" => uri,
        "uris" => source.uris.clone(),
        "line" => Source { types, uris, suites, ..source.clone() }.line(),
        "architectures" => source.option("arch").split_terminator(',').collect::<Value>(),
        "signedby" => source.option("signed-by"),
    }
}

pub fn list(host: &Host) -> Result<Map> {
    let mut by_address = indexmap::IndexMap::<String, Vec<Map>>::new();
    for file in SourceFile::all(host)? {
        for (_, source) in file.sources() {
            for (uri, suite) in source
                .uris
                .iter()
                .flat_map(|uri| source.suites.iter().map(move |suite| (uri, suite)))
            {
                let described = source
                    .types
                    .iter()
                    .map(|kind| describe(&file.path, source, [kind, uri, suite]));
                by_address.entry(uri.clone()).or_default().extend(described);
            }
        }
    }
    Ok(by_address.into_iter().collect())
}

/// A whole line, or `ppa:OWNER/NAME`.
pub fn parse(host: &Host, name: &str, ppa_auth: Option<&str>) -> Result<Source> {
    let Some(ppa) = name.strip_prefix("ppa:") else {
        let invalid = || {
            format!(
                "Name {name} is not valid. This must be the complete repo entry as seen in the \
                 sources file"
            )
        };
        return Source::from_line(plain_name(name.trim())?).with_context(invalid);
    };
    ensure!(
        ppa.contains('/'),
        "Unable to get PPA info from argument. Expected OWNER/NAME, received '{ppa}' instead."
    );
    let server = ppa_auth.map_or("http://ppa".into(), |login| {
        format!("https://{login}@private-ppa")
    });
    parse(
        host,
        &format!(
            "deb {server}.launchpad.net/{ppa}/ubuntu {} main",
            host.grain_text("oscodename")?
        ),
        None,
    )
}

/// The entry that covers a line. One that is in use comes before one that is commented out.
pub fn find(host: &Host, line: &Source) -> Result<Option<Found>> {
    let uris = vec![line.uris[0].replace(
        "http://ppa.launchpad.net/",
        "https://ppa.launchpadcontent.net/",
    )];
    let newer_address = Source {
        uris,
        ..line.clone()
    };
    let mut found = Vec::new();
    for file in SourceFile::all(host)? {
        let covering = file
            .sources()
            .filter(|(_, source)| source.covers(line) || source.covers(&newer_address));
        let best = covering
            .min_by_key(|(_, source)| source.disabled)
            .map(|(place, source)| (place, source.clone()));
        found.extend(best.map(|(place, source)| Found {
            file,
            place,
            source,
        }));
    }
    Ok(found.into_iter().min_by_key(|found| found.source.disabled))
}

impl Found {
    pub fn describe(&self, line: &Source) -> Map {
        let uri = self
            .source
            .uris
            .iter()
            .find(|uri| uri.trim_end_matches('/') == line.uris[0].trim_end_matches('/'));
        describe(
            &self.file.path,
            &self.source,
            [
                &line.types[0],
                uri.unwrap_or(&self.source.uris[0]),
                &line.suites[0],
            ],
        )
    }

    pub fn is_alone_in(&self, file: &Path) -> bool {
        self.file.path == file
            && self
                .file
                .sources()
                .all(|(place, source)| place == self.place || source.disabled)
    }

    /// What the entry becomes. A stanza keeps its other types, addresses and suites, and its key.
    pub fn merged(&self, wanted: &Source) -> Source {
        let mut merged = wanted.clone();
        if self.file.has_stanzas() && self.source.covers(wanted) {
            merged = Source {
                disabled: wanted.disabled,
                comps: wanted.comps.clone(),
                ..self.source.clone()
            };
            wanted
                .options
                .iter()
                .for_each(|(name, value)| merged.set_option(name, value));
        }
        merged.comment = if wanted.comment.is_empty() {
            &self.source.comment
        } else {
            &wanted.comment
        }
        .clone();
        merged
    }

    pub fn is_right(&self, wanted: &Source) -> bool {
        let normal = |mut source: Source| {
            source.comps.sort();
            source.options.sort();
            source
                .uris
                .iter_mut()
                .for_each(|uri| uri.truncate(uri.trim_end_matches('/').len()));
            source
        };
        normal(self.merged(wanted)) == normal(self.source.clone())
    }
}

/// apt reads a keyring as text only if its name ends in `.asc`.
fn dearmor(key: Vec<u8>) -> Result<Vec<u8>> {
    let Some(text) = str::from_utf8(&key)
        .ok()
        .filter(|text| text.contains("-----BEGIN PGP"))
    else {
        return Ok(key);
    };
    let mut binary = Vec::new();
    for block in text.split("-----BEGIN PGP").skip(1) {
        let lines = block
            .lines()
            .skip(1)
            .map(str::trim)
            .filter(|line| !line.contains(':'));
        let body: String = lines
            .take_while(|line| !line.starts_with(['=', '-']))
            .collect();
        binary.extend(
            base64::prelude::BASE64_STANDARD
                .decode(body)
                .context("the key is damaged")?,
        );
    }
    Ok(binary)
}

impl AptRepo {
    /// The line with the arguments that override its parts.
    pub fn apply_to(&self, mut line: Source, disabled: bool, comments: &[String]) -> Source {
        line.disabled = disabled;
        line.comps = self.comps.clone().map_or(line.comps, |comps| comps.0);
        line.suites = self.dist.clone().map_or(line.suites, |dist| vec![dist]);
        line.uris = self.uri.clone().map_or(line.uris, |uri| vec![uri]);
        self.architectures
            .iter()
            .for_each(|all| line.set_option("arch", &all.0.join(",")));
        self.signedby
            .iter()
            .for_each(|keyring| line.set_option("signed-by", keyring));
        self.trusted
            .iter()
            .for_each(|trusted| line.set_option("trusted", if *trusted { "yes" } else { "" }));
        if !comments.is_empty() {
            line.comment = comments.join(" ").trim().replace(['\n', '\r'], " ");
        }
        line
    }

    pub fn check(&self, other_settings: &Map) -> Result<()> {
        for setting in ["type", "types", "uris", "suites", "keydir"] {
            ensure!(
                !other_settings.is_set(setting),
                "brine does not support `{setting}` for apt; write it in the line"
            );
        }
        for (what, word) in [
            ("`uri`", &self.uri),
            ("`dist`", &self.dist),
            ("`signedby`", &self.signedby),
        ] {
            word.iter()
                .filter(|word| !word.is_empty())
                .try_for_each(|word| one_word(what, word, &['#']).map(drop))?;
        }
        for architecture in self.architectures.iter().flat_map(|all| &all.0) {
            one_word("an architecture", architecture, &['#', ']'])?;
        }
        for component in self.comps.iter().flat_map(|all| &all.0) {
            one_line("a component", component)?;
        }
        let ways = [
            self.key_url.is_some(),
            self.key_text.is_some(),
            !self.keyid.is_empty(),
        ];
        ensure!(
            ways.iter().filter(|given| **given).count() < 2,
            r#"You may use only one of "key_url", "key_text" and "keyid"."#
        );
        ensure!(
            self.keyid.is_empty() || self.keyserver.is_some(),
            "both keyserver and keyid options required."
        );
        let insecure = self
            .key_url
            .as_ref()
            .is_some_and(|url| url.trim().starts_with("http:"));
        ensure!(
            !insecure || self.allow_insecure_key,
            "Cannot have 'key_url' using http with 'allow_insecure_key' set to False"
        );
        ensure!(
            !self.clean_file || self.file.is_some(),
            "`clean_file` needs `file`"
        );
        Ok(())
    }

    /// Whether a key is given and the keyring that it belongs in is missing.
    pub fn lacks_key(&self, host: &Host, wanted: &Source) -> bool {
        let keyring = wanted.option("signed-by");
        (self.key_url.is_some() || self.key_text.is_some() || !self.keyid.is_empty())
            && keyring.starts_with('/')
            && !host.exists(keyring)
    }

    fn key(&self, live: &Live, ppa: Option<&str>) -> Result<Option<Vec<u8>>> {
        let mut ids = self.keyid.clone();
        match (
            &self.key_url,
            &self.key_text,
            ppa.and_then(|ppa| ppa.split_once('/')),
        ) {
            (Some(url), ..) => return live.fetch_bytes(url).map(Some),
            (_, Some(text), _) => return Ok(Some(text.clone().into())),
            (.., Some((owner, name))) if ids.is_empty() => {
                let archive = live.source_text(&format!(
                    "https://launchpad.net/api/1.0/~{owner}/+archive/{name}"
                ))?;
                ids.extend(
                    crate::data::json::load(&archive)?
                        .get("signing_key_fingerprint")
                        .map(Value::to_string),
                );
            }
            _ if ids.is_empty() => return Ok(None),
            _ => {}
        }
        let home = Scratch::new()?;
        let gpg = Command::new("gpg")
            .args(["--batch", "--homedir"])
            .arg(home.path());
        let server = self.keyserver.as_deref().unwrap_or("keyserver.ubuntu.com");
        live.must(
            gpg.clone()
                .args(["--keyserver", server, "--recv-keys", "--"])
                .args(&ids),
        )
        .context("key retrieval failed")?;
        Ok(Some(live.must(gpg.args(["--export", "--armor"]))?.into()))
    }

    fn install_key(&self, live: &Live, wanted: &Source, ppa: Option<&str>) -> Result<()> {
        let Some(key) = self.key(live, ppa)? else {
            return Ok(());
        };
        let keyring = match (wanted.option("signed-by"), ppa) {
            ("", _) if self.aptkey && live.has_program("apt-key") => {
                return live
                    .must(Command::new("apt-key").args(["add", "-"]).stdin(key))
                    .map(drop);
            }
            ("", Some(ppa)) => format!("/etc/apt/trusted.gpg.d/{}.gpg", ppa.replace('/', "-")),
            ("", None) => bail!(
                "missing 'signedby' option when apt-key is missing; add [signed-by=PATH] to \
                 the line"
            ),
            (keyring, _) => keyring.to_owned(),
        };
        ensure!(
            keyring.starts_with('/'),
            "`signed-by` must name a file for the key to go in, not {keyring}"
        );
        let key = if keyring.ends_with(".asc") {
            key
        } else {
            dearmor(key)?
        };
        live.create_parents(&keyring, Attributes::mode(0o755))?;
        live.write_file_as(&keyring, key, Attributes::mode(0o644))
    }

    /// Writes the entry, in place of `found` if there is one. `name` is as the user gave it.
    pub fn write(
        &self,
        live: &Live,
        name: &str,
        wanted: &Source,
        found: Option<Found>,
    ) -> Result<()> {
        let ppa = name.strip_prefix("ppa:");
        self.install_key(live, wanted, ppa)?;
        let for_ppa = ppa.map(|ppa| {
            format!(
                "/etc/apt/sources.list.d/{}-{}.list",
                ppa.replace('/', "-"),
                wanted.suites[0]
            )
        });
        let path = self
            .file
            .as_deref()
            .map_or(for_ppa.unwrap_or(MAIN_LIST.into()).into(), Path::to_owned);
        let (mut file, place, source) = match found {
            _ if self.clean_file => (SourceFile::parse(path, ""), None, wanted.clone()),
            Some(found) => {
                let merged = found.merged(wanted);
                (found.file, Some(found.place), merged)
            }
            None => (SourceFile::read(live, path)?, None, wanted.clone()),
        };
        file.put(place, source);
        live.create_parents(&file.path, Attributes::mode(0o755))?;
        live.write_file(&file.path, file.text())
    }

    pub fn refresh(&self, live: &Live) -> Result<()> {
        live.packages()?
            .refresh_if(self.refresh_db.unwrap_or(self.refresh), &Options::default())
    }
}

/// Takes what a line names out of every entry that provides it, and says from where.
pub fn remove(live: &Live, name: &str, line: &Source) -> Result<String> {
    let mut told = String::new();
    while let Some(Found {
        mut file,
        place,
        mut source,
    }) = find(live, line)?
    {
        let whole =
            line.comps.is_empty() || source.comps.iter().all(|comp| line.comps.contains(comp));
        let last = whole && source.suites.len() == 1;
        source
            .comps
            .retain(|comp| whole || !line.comps.contains(comp));
        source
            .suites
            .retain(|suite| !whole || *suite != line.suites[0]);
        if last {
            drop(file.pieces.remove(place))
        } else {
            file.put(Some(place), source)
        }
        if file.sources().next().is_none() && file.path != Path::new(MAIN_LIST) {
            live.remove(&file.path)?;
            told += &format!(
                "File {} containing repo '{name}' has been removed.",
                file.path.display()
            );
        } else {
            live.write_file(&file.path, file.text())?;
            told += &format!(
                "Repo '{name}' has been removed from {}.\n",
                file.path.display()
            );
        }
    }
    ensure!(
        !told.is_empty(),
        "Repo {name} doesn't exist in the sources.list(s)"
    );
    Ok(told)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn armour_comes_off_and_a_binary_key_is_left_alone() {
        let armoured = "-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nVersion: 1\r\n\r\nmQEN\r\nBA==\r\n\
             =abcd\r\n-----END PGP";
        assert_eq!(dearmor(armoured.into()).unwrap(), [0x99, 1, 13, 4]);
        assert_eq!(dearmor(vec![0x99, 1]).unwrap(), [0x99, 1]);
    }
}

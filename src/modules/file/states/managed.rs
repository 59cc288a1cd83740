//! `file.managed`: finding out what a file should hold.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::accumulated;
use super::manner::Manner;
use super::placement::{Placement, plan_attributes};
use crate::data::diff;
use crate::data::hash::Algorithm;
use crate::data::text::{lines_with_endings, without_ending};
use crate::modules::file::ownership::{Owner, Wanted};
use crate::runtime::prelude::*;
use crate::runtime::source::{Content, Source};
use crate::runtime::templates::Templating;
use crate::runtime::verify::Verification;

/// A mode, or `keep` for the source's own.
#[derive(Clone, Copy)]
pub enum FileMode {
    Keep,
    Exactly(Mode),
}

impl FromValue for FileMode {
    fn from_value(value: Value) -> Result<FileMode> {
        if value.to_string().eq_ignore_ascii_case("keep") {
            Ok(FileMode::Keep)
        } else {
            Mode::from_value(value).map(FileMode::Exactly)
        }
    }
}

impl FileMode {
    pub fn resolve(
        wanted: Option<FileMode>,
        source: Option<&Source>,
        host: &Host,
    ) -> Result<Option<Mode>> {
        Ok(match (wanted, source) {
            (Some(FileMode::Exactly(mode)), _) => Some(mode),
            (Some(FileMode::Keep), Some(source)) => host.source_mode(source)?.map(Mode),
            _ => None,
        })
    }
}

arguments! {
    pub struct Inline {
        /// The content: text, or a list of lines.
        contents: Option<Value>,
        /// The pillar key, or keys, that hold the content.
        contents_pillar: Option<Value>,
        /// The grain, or grains, that hold the content.
        contents_grains: Option<Value>,
        /// End the content with a line ending.
        contents_newline: bool = true,
        /// What separates the levels of such a key.
        contents_delimiter: String = ":",
        /// Accept empty content.
        allow_empty: bool = true,
        /// The encoding to write the content in, if not UTF-8.
        encoding: Option<String>,
        /// What to do with characters that it lacks: `strict`, `ignore` or `replace`.
        encoding_errors: String = "strict",
    }
}

state! {
    /// Keep a file's content, owner and mode. The file is replaced in one step, or not at all.
    #[screen(super::screen::by_arguments)]
    "file.managed" => managed(Managed {
        /// The file's path.
        name: String,
        /// `salt://`, `http(s)://` or a path on the host; of a list, the first that exists.
        source: Value = (),
        verification: Verification,
        inline: Inline,
        templating: Templating,
        owner: Owner,
        /// The mode in octal, or `keep` for the source's.
        mode: Option<FileMode>,
        /// Replace the content of an existing file.
        replace: bool = true,
        /// Create the file if it is missing.
        create: bool = true,
        manner: Manner,
        /// No copy of the source is kept on the host in any case.
        _keep_source: Needless,
        /// Further variables for the template.
        kwargs: Rest,
    }),
    /// Keep a file's content, given in Base64.
    "file.decode" strict => decode(Decode {
        /// The file's path.
        name: AbsPath,
        /// The encoded content.
        encoded_data: Option<String>,
        /// The pillar key that holds it.
        contents_pillar: Option<String>,
        /// Only `base64`.
        encoding_type: String = "base64",
        /// The kind of checksum that the changes show.
        checksum: Algorithm = "md5",
    }),
}

fn managed(mut args: Managed, host: &Host) -> Result<Plan> {
    ensure!(!args.name.is_empty(), "Destination file name is required");
    if !args.templating.is_wanted() {
        host.pass_over("file.managed", &args.kwargs.0)?;
    }
    let inline = args.inline.content(&args, host)?;
    if !args.create && !host.is_file(host.expand_home(&args.name)) {
        return Ok(Plan::already_right(format!(
            "File {} is not present and is not set for creation",
            args.name
        )));
    }
    let path = host.state_path(&args.name)?;
    ensure!(
        !host.is_folder(&path),
        "Specified target {} is a directory",
        path.display()
    );
    let keeps_content =
        host.exists(&path) && (!args.replace || (inline.is_none() && !args.source.is_truthy()));
    let source = (args.source.is_truthy() && !keeps_content)
        .then(|| args.verification.choose(&args.source, host));
    let source = source.transpose().context("Unable to manage file")?;
    let wanted = args
        .owner
        .wanted(FileMode::resolve(args.mode, source.as_ref(), host)?, host);
    let Managed {
        verification,
        templating,
        manner,
        kwargs: Rest(mut variables),
        ..
    } = args;
    if keeps_content {
        return plan_attributes(path, wanted, manner, host);
    }
    let mut placement = Placement {
        path,
        content: inline,
        has_source: source.is_some(),
        wanted,
        manner,
    };
    let Some(source) = source else {
        return placement.plan(host);
    };

    if let (Source::Local(template), true) = (&source, templating.is_wanted()) {
        // The template would be lost.
        ensure!(
            host.real_path(template) != host.real_path(&placement.path),
            "Source file cannot be the same as destination"
        );
    }
    let checksum = match source {
        Source::Served(_) => None,
        _ => match verification.checksum(&source, &placement.path, host) {
            Ok(checksum) => checksum,
            Err(error) => return Ok(unable(error)),
        },
    };
    if let (Source::Web(_), Some(checksum), false) = (&source, &checksum, templating.is_wanted())
        && host.is_file(&placement.path)
        && host.digest(checksum.algorithm, &placement.path)? == checksum.digest
    {
        return plan_attributes(placement.path, placement.wanted, placement.manner, host);
    }
    let fetched = match host.fetch(&source, verification.verify_ssl) {
        Ok(fetched) => fetched,
        Err(error) => return Ok(unable(error)),
    };
    // Content that is in place already is not written, and so would not be checked below.
    if let Some(checksum) = &checksum
        && fetched.is_at(&placement.path, host)?
        && let Err(error) = checksum.verify(&fetched, &source, host)
    {
        return Ok(unable(error));
    }
    let label = placement.path.display().to_string();
    let verify = move |content: &Content, host: &Host| {
        verification.check(content, checksum.as_ref(), &label, host)
    };
    if !templating.is_wanted() {
        placement.content = Some(fetched);
        return placement.plan_checked(Box::new(verify), host);
    }
    variables.extend(template_variables(
        &placement.path,
        &source,
        &placement.wanted,
        host,
    ));
    match verify(&fetched, host)
        .and_then(|()| render_unless_binary(&templating, fetched, &source, variables, host))
    {
        Ok(rendered) => Placement {
            content: Some(rendered),
            ..placement
        }
        .plan(host),
        Err(error) => Ok(unable(error)),
    }
}

/// A file that is not UTF-8 is copied as it is, unless it is text with something to render.
pub fn render_unless_binary(
    templating: &Templating,
    content: Content,
    source: &Source,
    variables: Map,
    host: &Host,
) -> Result<Content> {
    let bytes = content.bytes(host)?;
    let has_tags = || {
        bytes
            .windows(2)
            .any(|pair| matches!(pair, b"{{" | b"{%" | b"{#"))
    };
    if str::from_utf8(&bytes).is_err()
        && (bytes.contains(&0) || diff::is_binary(&bytes) || !has_tags())
    {
        return Ok(Content::Bytes(bytes));
    }
    templating.render_content(Content::Bytes(bytes), source, variables, host)
}

/// Salt words this failure differently in a dry run.
pub fn unable(error: anyhow::Error) -> Plan {
    Plan::predict(Outcome::failed(format!("{error:#}")), |_| {
        Err(error.context("Unable to manage file"))
    })
}

pub fn template_variables(path: &Path, source: &Source, wanted: &Wanted, host: &Host) -> Map {
    let [user, group] =
        [&wanted.user, &wanted.group].map(|named| named.as_ref().map(|named| &named.given));
    let mut variables = map! {
        "name" => path,
        "source" => source.to_string(),
        "user" => user,
        "group" => group,
        "mode" => wanted.mode,
    };
    variables.extend(
        accumulated::for_template(path, host).map(|texts| ("accumulator".into(), texts.into())),
    );
    variables
}

impl Inline {
    fn content(&self, args: &Managed, host: &Host) -> Result<Option<Content>> {
        const KINDS: &str = "'contents', 'contents_pillar', or 'contents_grains'";
        let (value, label) = match (&self.contents, &self.contents_pillar, &self.contents_grains) {
            (None, None, None) => return Ok(None),
            _ if args.source.is_truthy() => {
                bail!("'source' cannot be used in combination with {KINDS}")
            }
            _ if matches!(args.mode, Some(FileMode::Keep)) => {
                bail!("Mode preservation cannot be used in combination with {KINDS}")
            }
            (Some(contents), None, None) => (contents.clone(), "'contents'".to_owned()),
            (None, Some(keys), None) => (
                self.look_up(keys, "Pillar", &|_| host.pillar())?,
                format!("contents_pillar {keys}"),
            ),
            (None, None, Some(keys)) => {
                let one_grain = |name: &str| {
                    Ok(Map::from_iter(host.grain(name)?.map(|value| (name, value))).into())
                };
                (
                    self.look_up(keys, "Grain", &one_grain)?,
                    format!("contents_grains {keys}"),
                )
            }
            _ => bail!(
                "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted"
            ),
        };
        ensure!(
            self.allow_empty || value.is_truthy(),
            "{label} value would result in empty contents. Set allow_empty to True to allow \
             the managed file to be empty."
        );
        let parts: Vec<String> = match value {
            Value::Null => return Ok(None),
            Value::Bytes(bytes) => match String::from_utf8(bytes) {
                Ok(text) => vec![text],
                Err(_) if args.templating.is_wanted() => {
                    bail!("{label} is binary data, which cannot be a template")
                }
                Err(binary) => return Ok(Some(binary.into_bytes().into())),
            },
            other => other.items().iter().map(Value::to_string).collect(),
        };
        ensure!(
            !parts.is_empty(),
            "{label} is an empty list; write '' for an empty file"
        );
        let mut text: String = parts
            .iter()
            .flat_map(|part| lines_with_endings(part))
            .flat_map(|line| [without_ending(line), "\n"])
            .collect();
        if !self.contents_newline {
            text.truncate(without_ending(&text).len());
        }
        let text = args.templating.render(&label, &text, Map::new(), host)?;
        #[cfg(windows)]
        let text = crate::data::text::with_endings(&text, "\r\n");
        Ok(Some(
            host.recode(
                text.into_bytes(),
                "utf-8",
                self.encoding.as_deref().unwrap_or("utf-8"),
                &self.encoding_errors,
            )?
            .into(),
        ))
    }

    /// `holder` gives a map that has the first level of the key, if anything does.
    fn look_up(
        &self,
        keys: &Value,
        kind: &str,
        holder: &dyn Fn(&str) -> Result<std::sync::Arc<Map>>,
    ) -> Result<Value> {
        let one = |key: &Value| {
            let key = key.to_string();
            let holder = holder(
                key.split(&self.contents_delimiter)
                    .next()
                    .unwrap_or_default(),
            )?;
            holder
                .traverse(&key, &self.contents_delimiter)
                .cloned()
                .with_context(|| format!("{kind} {key} does not exist"))
        };
        match keys {
            Value::List(keys) => Ok(keys
                .iter()
                .map(|key| Ok(one(key)?.to_string()))
                .collect::<Result<Vec<_>>>()?
                .join("\n")
                .into()),
            key => one(key),
        }
    }
}

fn decode(
    Decode {
        name,
        encoded_data,
        contents_pillar,
        encoding_type,
        checksum,
    }: Decode,
    host: &Host,
) -> Result<Plan> {
    ensure!(encoding_type == "base64", "`encoding_type` must be base64");
    let encoded = match (encoded_data, contents_pillar) {
        (Some(encoded), None) => encoded,
        (None, Some(key)) => host
            .pillar()?
            .traverse(&key, ":")
            .context("Pillar data not found.")?
            .to_string(),
        _ => bail!("Specify either the 'encoded_data' or 'contents_pillar' argument."),
    };
    let content = BASE64_STANDARD
        .decode(encoded.split_whitespace().collect::<String>())
        .ok()
        .context("the content is not Base64")?;
    let (old, new) = (
        host.is_file(&name)
            .then(|| host.digest(checksum, &name))
            .transpose()?,
        checksum.of_bytes(&content),
    );
    if old.as_ref() == Some(&new) {
        return Ok(Plan::already_right("File is in the correct state."));
    }
    let changes = map! {"old" => old.as_ref(), "new" => new};
    Ok(Plan::change(
        "File is set to be updated.",
        if old.is_some() {
            changes.clone()
        } else {
            Map::new()
        },
        move |live| {
            live.write_file(&name, content)?;
            Ok(Outcome::ok("File was updated.").with_changes(changes))
        },
    ))
}

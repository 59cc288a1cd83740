//! `file.serialize`: data written as a file.

use super::held::Held;
use super::manner::Manner;
use super::placement::{Placement, plan_attributes};
use crate::data::ini::check_name;
use crate::data::{json, toml, yaml};
use crate::modules::file::ownership::Owner;
use crate::runtime::prelude::*;

/// How Salt's changes show a key that was not there.
const ABSENT: &str = "<_null_>";

state! {
    /// Keep data in a file, as YAML, JSON, TOML or INI.
    "file.serialize" => serialize(Serialize {
        /// The file.
        name: String,
        /// The data.
        dataset: Option<Value>,
        /// The pillar key that holds the data.
        dataset_pillar: Option<String>,
        /// `yaml`, `json`, `toml` or `configparser`.
        serializer: Option<String>,
        /// Another name for `serializer`.
        formatter: Option<String>,
        /// Options of Python's writer, such as `indent`, `sort_keys` or `explicit_start`.
        serializer_opts: Map,
        /// Merge the data over what the file holds.
        merge_if_exists: bool,
        _deserializer_opts: Unsupported,
        /// Create the file if it is missing.
        create: bool = true,
        /// The encoding to write in. With one, YAML does not escape characters beyond ASCII.
        encoding: Option<String>,
        /// What to do with characters that it lacks: `strict`, `ignore` or `replace`.
        encoding_errors: String = "strict",
        owner: Owner,
        /// The file's mode.
        mode: Option<Mode>,
        manner: Manner,
    }),
}

fn serialize(args: Serialize, host: &Host) -> Result<Plan> {
    let (path, name) = (host.state_path(&args.name)?, args.name);
    if !args.create && !host.is_file(&path) {
        return Ok(Plan::already_right(format!(
            "File {name} is not present and is not set for creation"
        )));
    }
    ensure!(
        !host.is_folder(&path),
        "Specified target {name} is a directory"
    );
    ensure!(
        args.serializer.is_none() || args.formatter.is_none(),
        "Only one of serializer and formatter are allowed"
    );
    let format = args
        .serializer
        .or(args.formatter)
        .unwrap_or("yaml".into())
        .to_lowercase();
    let mut data = match (args.dataset, args.dataset_pillar) {
        (Some(data), None) => data,
        (None, Some(key)) => host
            .pillar()?
            .traverse(&key, ":")
            .with_context(|| format!("Pillar {key} does not exist"))?
            .clone(),
        (None, None) => bail!("Neither 'dataset' nor 'dataset_pillar' was defined"),
        _ => bail!("Only one of 'dataset' and 'dataset_pillar' is permitted"),
    };
    if format == "configparser" {
        data = as_sections(&data)?.into();
    }
    let (encoding, mut merged_changes) = (args.encoding.as_deref().unwrap_or("utf-8"), None);
    let held = if args.merge_if_exists {
        read(&path, &format, encoding, host)
    } else {
        Ok(None)
    };
    let held = held.context("Failed to deserialize existing data")?;
    let wanted = args.owner.wanted(args.mode, host);
    if let Some(held) = &held {
        let mut merged = held.data.clone();
        held.merge(&mut merged, &data);
        match (held.meaning(&held.data), held.meaning(&merged)) {
            (old, new) if old == new => {
                return match wanted.differences(&path, true, host)?.is_empty() {
                    true => Ok(Plan::already_right(format!(
                        "The file {name} is in the correct state"
                    ))),
                    false => plan_attributes(path, wanted, args.manner, host),
                };
            }
            (Value::Map(old), Value::Map(new)) => merged_changes = Some(differences(&old, &new)),
            (old, new) => bail!(
                "Cannot merge a {} into {name}, which holds a {}. To replace its content, \
                 remove merge_if_exists",
                new.type_name(),
                old.type_name()
            ),
        }
        data = merged;
    }
    let text = write(
        &format,
        &data,
        args.serializer_opts,
        args.encoding.is_some(),
    )? + "\n";
    let text = held
        .map(|held| held.restore(&format, &text))
        .unwrap_or(text);
    let content = host.recode(text.into_bytes(), "utf-8", encoding, &args.encoding_errors)?;
    let merged_changes = merged_changes.filter(|_| args.manner.shows_changes());
    let content = Some(content.into());
    let Plan::Change(mut prediction, work) = (Placement {
        path,
        content,
        has_source: false,
        wanted,
        manner: args.manner,
    })
    .plan(host)?
    else {
        bail!("a placement always predicts");
    };
    if prediction.result.is_none() {
        prediction.comment = format!("Dataset will be serialized and stored into {name}");
    }
    if let Some(changes) = &merged_changes {
        prediction.changes.insert("diff", changes.clone());
    }
    Ok(Plan::predict(prediction, move |live| {
        let mut outcome = work(live)?;
        if let Some(changes) = merged_changes.filter(|_| outcome.result == Some(true)) {
            outcome.changes.insert("diff", changes);
        }
        Ok(outcome)
    }))
}

/// `None` if the file is missing or holds nothing.
fn read(path: &Path, format: &str, encoding: &str, host: &Host) -> Result<Option<Held>> {
    let Some(bytes) = host.read(path)? else {
        return Ok(None);
    };
    let text = String::from_utf8(host.recode(bytes, encoding, "utf-8", "strict")?)
        .context("set its `encoding`")?;
    Ok(Some(Held::read(format, &text, host)?).filter(|held| !held.data.is_null()))
}

/// As configparser holds data: all is text, and keys are in lower case.
fn as_sections(data: &Value) -> Result<Map> {
    const SHAPE: &str = "configparser needs a dict of dicts";
    let mut sections = Map::new();
    for (name, settings) in data.as_map().context(SHAPE)? {
        check_name(name, None)?;
        let section = sections.child(name.to_string());
        for (key, value) in settings.as_map().context(SHAPE)? {
            check_name(key, Some("="))?;
            section.insert(
                key.to_string().to_lowercase(),
                value.to_string().replace("\r\n", "\n").replace('\r', "\n"),
            );
        }
    }
    Ok(sections)
}

/// Without the last line ending.
fn write(format: &str, data: &Value, mut options: Map, unicode: bool) -> Result<String> {
    let mut flag = |key, default| {
        options
            .remove(key)
            .map_or(Ok(default), |it| it.as_flag().context(key))
    };
    let data = if !matches!(format, "configparser" | "toml") && flag("sort_keys", true)? {
        data.sorted()
    } else {
        data.clone()
    };
    let text = match format {
        "json" => {
            let ensure_ascii = flag("ensure_ascii", false)?;
            let indent = options
                .remove("indent")
                .map_or(Ok(Some(2)), Option::from_value)?;
            let separators =
                Vec::<String>::from_value(options.remove("separators").unwrap_or_default())?;
            let separators = if let [item, key] = &separators[..] {
                (item.as_str(), key.as_str())
            } else {
                (",", ": ")
            };
            json::dump(
                &data,
                json::Style {
                    indent,
                    sort_keys: false,
                    ensure_ascii,
                    separators: Some(separators),
                },
            )
        }
        "yaml" => {
            let mut style = yaml::Style::from(yaml::Flow::Never);
            style.unicode = flag("allow_unicode", unicode)?;
            (style.explicit_start, style.explicit_end) =
                (flag("explicit_start", false)?, flag("explicit_end", false)?);
            style.flow = match options.remove("default_flow_style") {
                Some(Value::Null) => yaml::Flow::Innermost,
                Some(given) if given.as_flag().context("default_flow_style")? => yaml::Flow::Always,
                _ => yaml::Flow::Never,
            };
            style.indent = options
                .remove("indent")
                .map_or(Ok(style.indent), i32::from_value)?;
            style.width = options
                .remove("width")
                .map_or(Ok(style.width), i32::from_value)?;
            let text = yaml::dump_with(&data, style);
            text.strip_suffix("\n...\n")
                .or(text.strip_suffix('\n'))
                .unwrap_or(&text)
                .to_owned()
        }
        "toml" => toml::dump(&data)?,
        "configparser" => {
            let setting = |(key, value): (&Value, &Value)| {
                format!("{key} = {}\n", value.to_string().replace('\n', "\n\t"))
            };
            let section = |(name, settings): (&Value, &Value)| {
                Some(format!(
                    "[{name}]\n{}\n",
                    settings.as_map()?.iter().map(setting).collect::<String>()
                ))
            };
            data.as_map()
                .and_then(|sections| sections.iter().map(section).collect())
                .context("configparser needs a dict of dicts")?
        }
        _ => bail!(
            "The {format} serializer could not be found. brine has yaml, json, toml and \
             configparser."
        ),
    };
    options.first().map_or(Ok(text), |(key, _)| {
        Err(anyhow!("brine's {format} serializer has no option `{key}`"))
    })
}

fn differences(old: &Map, new: &Map) -> Map {
    let of_key = |(key, value): (&Value, &Value)| match ((**old).get(key), value) {
        (Some(before), _) if before == value => None,
        (Some(Value::Map(before)), Value::Map(after)) => {
            Some((key.clone(), differences(before, after)))
        }
        (before, _) => Some((
            key.clone(),
            map! {"new" => value, "old" => before.cloned().unwrap_or(ABSENT.into())},
        )),
    };
    new.iter().filter_map(of_key).collect()
}

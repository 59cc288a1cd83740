//! Filters that write a value in some notation, or read one.

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::Digest;

use super::machine::surroundings;
use crate::data::hash::Algorithm;
use crate::data::yaml::{self, Flow};
use crate::data::{Mistake, Value, json};
use crate::template::python::{
    Args, Kind, Method, Module, Py, Python, dict, from_data, list, sorted_data,
};

/// The namespace of Salt's `uuid` filter.
const UUID_NAMESPACE: [u8; 16] = 0x91633EBF_1C86_5E33_935A_28061F4B480E_u128.to_be_bytes();

pub const FILTERS: &[(&str, Method)] = &[
    ("json", |value, args| {
        let [sort_keys, indent] = args.bind(["sort_keys", "indent"])?;
        let (sort_keys, indent) = (
            sort_keys.flag_or(true)?,
            indent.some().map(|_| indent.size_or(0)).transpose()?,
        );
        Ok(json::dump(
            &value.data()?,
            json::Style {
                sort_keys,
                indent,
                ..json::ONE_LINE
            },
        )
        .into())
    }),
    ("tojson", to_json),
    ("yaml", |value, args| {
        to_yaml(value, args.bind(["flow_style"])?[0].or(true))
    }),
    ("dict_to_sls_yaml_params", |value, args| {
        let arguments = list(
            value
                .expect_dict()?
                .pairs()
                .into_iter()
                .map(|pair| dict([pair])),
        );
        to_yaml(&arguments, args.bind(["flow_style"])?[0].or(false))
    }),
    ("python pprint", |value, _| {
        Ok(sorted_data(value)?.repr().into())
    }),
    ("yaml_dquote", |value, _| {
        Ok(yaml::double_quoted(&value.text()?, false).into())
    }),
    ("yaml_squote", |value, _| {
        // Inside single quotes a lone line break is read as a space, so each run of breaks needs
        // one more.
        let text = value.text()?.replace('\'', "''");
        let mut lines = text.split_inclusive('\n').peekable();
        let spaced = std::iter::from_fn(|| {
            let line = lines.next()?;
            Some(if line.ends_with('\n') && lines.peek() != Some(&"\n") {
                format!("{line}\n")
            } else {
                line.to_owned()
            })
        });
        Ok(format!("'{}'", spaced.collect::<String>()).into())
    }),
    ("yaml_encode", |value, _| match value.data()? {
        Value::Str(text) => Ok(yaml::double_quoted(&text, false).into()),
        Value::List(_) | Value::Map(_) | Value::Bytes(_) => {
            bail!("it takes only scalars; use | yaml or | json")
        }
        scalar => Ok(yaml::scalar_text(&scalar).into()),
    }),
    ("load_yaml", |value, _| load(value, yaml::load)),
    ("load_json", |value, _| load(value, json::load)),
    ("load_text", |value, _| Ok(value.text()?.into())),
    ("json_query", |value, args| {
        let question = [value.data()?, args.one("expr")?.expect_text()?.into()];
        let found = surroundings()?.compute("json_query", &question)?;
        Ok(from_data(&found))
    }),
    ("mysql_to_dict", from_mysql_table),
    ("mac_str_to_bytes", |value, _| {
        let text = value.expect_text()?;
        let separator = text.chars().nth(2).filter(|_| text.len() == 17);
        let digits = String::from_iter(text.chars().filter(|c| Some(*c) != separator));
        let address = hex::decode(digits).ok().filter(|bytes| bytes.len() == 6);
        Ok(Py::from_bytes(address.context("Invalid MAC address")?))
    }),
    ("quote", |value, _| {
        let text = value.expect_text()?;
        let is_safe = !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
        Ok(if is_safe {
            value.clone()
        } else {
            format!("'{}'", text.replace('\'', "'\"'\"'")).into()
        })
    }),
    ("escape e forceescape", |value, _| {
        Ok(escape_html(&value.text()?).into())
    }),
    ("xmlattr", |value, args| {
        let set = value
            .expect_dict()?
            .pairs()
            .into_iter()
            .filter(|(_, item)| !matches!(item.view(), Kind::None | Kind::Undefined(_)));
        let text = set
            .map(|(key, item)| Ok(format!(" {key}=\"{}\"", escape_html(&item.text()?))))
            .collect::<Result<String>>()?;
        Ok(if args.bind(["autospace"])?[0].flag_or(true)? {
            &text
        } else {
            text.trim_start()
        }
        .into())
    }),
    ("urlencode", url_encode),
    ("to_bytes", |value, _| {
        Ok(Py::from_bytes(bytes(value)?.to_vec()))
    }),
    ("base64_encode", |value, _| {
        Ok(STANDARD.encode(bytes(value)?).into())
    }),
    ("base64_decode", |value, _| {
        let decoded =
            STANDARD.decode(value.expect_text()?.split_whitespace().collect::<String>())?;
        Ok(from_data(&Value::text_or_bytes(decoded)))
    }),
    ("md5", |value, _| {
        Ok(hex::encode(md5::Md5::digest(bytes(value)?)).into())
    }),
    ("sha1", |value, _| {
        Ok(hex::encode(sha1::Sha1::digest(bytes(value)?)).into())
    }),
    ("sha256", |value, _| {
        Ok(hex::encode(sha2::Sha256::digest(bytes(value)?)).into())
    }),
    ("sha512", |value, _| {
        Ok(hex::encode(sha2::Sha512::digest(bytes(value)?)).into())
    }),
    ("hmac_compute", |value, args| {
        Ok(hex::encode(hmac(value, &args.one("shared_secret")?)?).into())
    }),
    ("hmac", |value, args| {
        let [secret, challenge] = args.bind(["shared_secret", "challenge_hmac"])?;
        Ok((STANDARD.encode(hmac(value, secret.required()?)?) == challenge.text()?).into())
    }),
    ("uuid", |value, _| {
        let mut id = sha1::Sha1::digest([&UUID_NAMESPACE, bytes(value)?].concat());
        (id[6], id[8]) = (id[6] & 0x0f | 0x50, id[8] & 0x3f | 0x80);
        Ok([0..4, 4..6, 6..8, 8..10, 10..16]
            .map(|part| hex::encode(&id[part]))
            .join("-")
            .into())
    }),
    ("strftime date_format", format_date),
];

fn bytes(value: &Py) -> Result<&[u8]> {
    value.as_bytes().ok_or_else(|| value.wrong_type("a string"))
}

fn hmac(message: &Py, secret: &Py) -> Result<Vec<u8>> {
    Ok(Algorithm::Sha256.hmac(bytes(secret)?, bytes(message)?))
}

/// The lines of a table that `mysql` printed, as its rows by one of their columns.
fn from_mysql_table(value: &Py, args: Args) -> Result<Py> {
    let (key, lines) = (args.one("key")?, value.elements()?);
    let lines = lines.iter().map(Py::expect_text);
    let lines = lines.collect::<Result<Vec<_>>>()?.into_iter();
    let mut rows = lines.filter_map(|line| {
        let inside = line.split_once('|')?.1.rsplit_once('|')?.0;
        Some(Vec::from_iter(inside.split('|').map(str::trim)))
    });
    let names = rows.next().unwrap_or_default();
    let row = |cells: Vec<&str>| {
        let number = |cell: &str| super::filter("to_num", &cell.into(), Args::default());
        let cells = cells.into_iter().map(number).collect::<Result<Vec<_>>>()?;
        let row = dict(names.iter().copied().zip(cells));
        let id = row.expect_dict()?.get(&key);
        Ok((id.with_context(|| format!("a row has no {key}"))?, row))
    };
    Ok(dict(rows.map(row).collect::<Result<Vec<_>>>()?))
}

fn to_json(value: &Py, args: Args) -> Result<Py> {
    let [indent, sort_keys, ensure_ascii, separators] =
        args.bind(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let separators = separators
        .some()
        .map(Py::elements)
        .transpose()?
        .unwrap_or_default();
    let style = json::Style {
        indent: indent.some().map(|_| indent.size_or(0)).transpose()?,
        sort_keys: sort_keys.flag()?,
        ensure_ascii: ensure_ascii.flag_or(true)?,
        separators: separators
            .first()
            .and_then(Py::as_str)
            .zip(separators.last().and_then(Py::as_str)),
    };
    let html_safe = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", c as u32));
    Ok("<>&'"
        .chars()
        .fold(json::dump(&value.data()?, style), html_safe)
        .into())
}

fn to_yaml(value: &Py, flow_style: Py) -> Result<Py> {
    let flow = match flow_style.truth()? {
        _ if flow_style.is_none() => Flow::Innermost,
        true => Flow::Always,
        false => Flow::Never,
    };
    Ok(yaml::dump(&sorted_data(value)?, flow).trim().into())
}

fn load(value: &Py, parse: fn(&str) -> Result<Value, Mistake>) -> Result<Py> {
    let module = value.downcast_object_ref::<Module>();
    let text = if module.is_some() {
        value.text()?
    } else {
        value.expect_text()?.to_owned()
    };
    crate::template::confine::permit_loading(&text)?;
    let loaded = parse(&text).map_err(|mistake| {
        let line: String = text
            .lines()
            .nth(mistake.line.saturating_sub(1))
            .unwrap_or_default()
            .chars()
            .take(200)
            .collect();
        anyhow!(
            "{}, as rendered, {mistake}: {}",
            module.map_or("the text", |module| &module.file),
            line.trim()
        )
    });
    Ok(from_data(&loaded?))
}

pub fn escape_html(text: &str) -> String {
    let entities = [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("'", "&#39;"),
        ("\"", "&#34;"),
    ];
    entities
        .iter()
        .fold(text.to_owned(), |text, (plain, entity)| {
            text.replace(plain, entity)
        })
}

fn url_encode(value: &Py, _: Args) -> Result<Py> {
    let encode = |part: &Py, also_safe: &[u8]| {
        let is_safe = |byte: &u8| {
            byte.is_ascii_alphanumeric() || b"_.-~".contains(byte) || also_safe.contains(byte)
        };
        let encoded = |byte: u8| {
            if is_safe(&byte) {
                char::from(byte).into()
            } else {
                format!("%{byte:02X}")
            }
        };
        Ok::<String, anyhow::Error>(part.text()?.bytes().map(encoded).collect())
    };
    let pairs = match value.view() {
        Kind::Dict(dict) => dict
            .pairs()
            .into_iter()
            .map(|(key, item)| vec![key, item])
            .collect(),
        Kind::List(_) | Kind::Tuple(_) => value
            .elements()?
            .iter()
            .map(Py::elements)
            .collect::<Result<Vec<_>>>()?,
        _ => return Ok(encode(value, b"/")?.into()),
    };
    let field = |pair: &Vec<Py>| {
        Ok(pair
            .iter()
            .map(|part| encode(part, b" "))
            .collect::<Result<Vec<_>>>()?
            .join("="))
    };
    Ok(pairs
        .iter()
        .map(field)
        .collect::<Result<Vec<_>>>()?
        .join("&")
        .replace(' ', "+")
        .into())
}

/// Takes `None` for now, seconds since 1970, or a date as ISO 8601 writes it.
fn format_date(value: &Py, args: Args) -> Result<Py> {
    let ([format], zone) = (args.bind(["format"])?, jiff::tz::TimeZone::system());
    let text = value.text()?;
    let date = match text.parse::<f64>() {
        _ if value.is_none() => jiff::Timestamp::now().to_zoned_datetime(zone),
        Ok(seconds) => {
            jiff::Timestamp::from_microsecond((seconds * 1e6) as i64)?.to_zoned_datetime(zone)
        }
        Err(_) => text
            .replace('/', "-")
            .parse::<jiff::civil::DateTime>()
            .context("expected a date like 2024-01-31")?
            .to_zoned_datetime(zone)?,
    };
    // Python's date has no zone here, and its locale is C.
    let spelt = [
        ("%f", "%6f"),
        ("%c", "%a %b %e %T %Y"),
        ("%x", "%D"),
        ("%X", "%T"),
        ("%Z", ""),
        ("%z", ""),
    ];
    let respell = |part: &str| {
        spelt
            .iter()
            .fold(part.to_owned(), |part, (code, as_)| part.replace(code, as_))
    };
    let format = format
        .text_or("%Y-%m-%d")?
        .split("%%")
        .map(respell)
        .collect::<Vec<_>>()
        .join("%%");
    Ok(jiff::fmt::strtime::format(format, &date)?.into())
}

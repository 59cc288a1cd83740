//! What dpkg and rpm record of the installed packages, for `pkg.info_installed`.

use std::collections::BTreeSet;

use super::version::Scheme;
use crate::function::CommaList;
use crate::runtime::prelude::*;

arguments! {
    pub struct Detail {
        /// With dpkg: fail for a name that it does not know.
        failhard: bool = true,
        /// With rpm: only these fields.
        attr: CommaList,
        /// With rpm: a list for each package, of all its installed versions.
        all_versions: bool,
    }
}

/// Between the fields of a package, and after its last. No description holds them.
const FIELD: &str = "\u{1f}";
const RECORD: &str = "\u{1e}";

/// Salt's name for each field, and the program's.
type Fields = [(&'static str, &'static str)];

const DPKG: &Fields = &[
    ("name", "${Package}"),
    ("revision", "${binary:Revision}"),
    ("architecture", "${Architecture}"),
    ("packager", "${Maintainer}"),
    ("summary", "${Summary}"),
    ("source", "${source:Package}"),
    ("version", "${Version}"),
    ("group", "${Section}"),
    ("vendor", "${Origin}"),
    ("url", "${Homepage}"),
    ("status", "${db:Status-Abbrev}"),
    ("install_date", "${db-fsys:Last-Modified}"),
    ("description", "${Description}\\n"),
];

const RPM: &Fields = &[
    ("name", "%{NAME}"),
    (
        "relocations",
        "%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|",
    ),
    ("version", "%{VERSION}"),
    ("vendor", "%{VENDOR}"),
    ("release", "%{RELEASE}"),
    ("epoch", "%|EPOCH?{%{EPOCH}}|"),
    ("build_date_time_t", "%{BUILDTIME}"),
    ("build_date", "%{BUILDTIME}"),
    ("install_date_time_t", "%{INSTALLTIME}"),
    ("install_date", "%{INSTALLTIME}"),
    ("build_host", "%{BUILDHOST}"),
    ("group", "%{GROUP}"),
    ("source", "%{SOURCERPM}"),
    ("size", "%{LONGSIZE}"),
    ("arch", "%{ARCH}"),
    ("license", "%|LICENSE?{%{LICENSE}}|"),
    (
        "signature",
        "%|DSAHEADER?{%{DSAHEADER:pgpsig}}:{%|RSAHEADER?{%{RSAHEADER:pgpsig}}:{(none)}|}|",
    ),
    ("packager", "%|PACKAGER?{%{PACKAGER}}|"),
    ("url", "%|URL?{%{URL}}|"),
    ("summary", "%{SUMMARY}"),
    ("edition", "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"),
    ("description", "%{DESCRIPTION}"),
];

/// Each record starts with its mark too, since rpm writes its complaints between them.
fn format_of(fields: &Fields) -> String {
    let fields: Vec<_> = fields.iter().map(|(_, field)| *field).collect();
    format!("{RECORD}{}{RECORD}", fields.join(FIELD))
}

fn typed(name: &str, text: &str) -> Option<Value> {
    if name.ends_with("_date") {
        let moment = jiff::Timestamp::from_second(text.parse().ok()?).ok()?;
        Some(moment.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into())
    } else if name.ends_with("_time_t") {
        text.parse::<i64>().ok().map(Value::from)
    } else if name == "description" {
        Some(text.into())
    } else {
        Some(text.trim().into()).filter(Value::is_truthy)
    }
}

fn records(listing: &str, fields: &Fields) -> Vec<Map> {
    let record = |text: &str| {
        let named = fields.iter().zip(text.split(FIELD));
        named
            .filter_map(|((name, _), text)| Some((*name, typed(name, text)?)))
            .collect()
    };
    listing
        .split(RECORD)
        .filter(|text| text.contains(FIELD))
        .map(record)
        .collect()
}

pub fn of_dpkg(host: &Host, names: &[String], detail: &Detail) -> Result<Map> {
    ensure!(
        detail.attr.0.is_empty() && !detail.all_versions,
        "`attr` and `all_versions` are only for rpm"
    );
    let query = Query::new("dpkg-query").args(["-W", "-f", &format_of(DPKG)]);
    let output = host.probe(&query.args(names))?;
    let listing = output.answer(if detail.failhard { &[] } else { &[1] });
    let listing = listing.context("Error getting packages information")?;
    let mut found = Map::new();
    for mut record in records(&listing.unwrap_or_default(), DPKG) {
        let status = record.remove("status").unwrap_or_default().to_string();
        if status.get(1..2) != Some("i") {
            continue;
        }
        let name = record.get_str("name").unwrap_or_default().to_owned();
        let copyright = host
            .read(format!("/usr/share/doc/{name}/copyright"))?
            .unwrap_or_default();
        let copyright = String::from_utf8_lossy(&copyright);
        let lines = copyright
            .lines()
            .filter_map(|line| line.strip_prefix("License:"));
        let licences: BTreeSet<_> = lines.map(|line| line.trim().to_owned()).collect();
        if !licences.is_empty() {
            record.insert("license", Vec::from_iter(licences).join(", "));
        }
        found.insert(name, record);
    }
    Ok(found)
}

pub fn of_rpm(host: &Host, names: &[String], detail: &Detail) -> Result<Map> {
    let is_wanted = |field: &str| {
        let asked = if field == "source" {
            "source_rpm"
        } else {
            field
        };
        detail.attr.0.is_empty() || detail.attr.0.iter().any(|name| name == asked)
    };
    ensure!(
        RPM.iter().any(|(field, _)| is_wanted(field)),
        "No valid attributes found."
    );
    let query = Query::new("rpm").args(["-q", "--queryformat", &format_of(RPM)]);
    let output = host.probe(&query.arg_if(names.is_empty(), "-a").args(names))?;
    // Its status counts the names that are not installed.
    let is_partial = output.retcode > 0 && !output.stderr.contains("error:");
    let listing = if is_partial {
        output.stdout
    } else {
        output.checked()?
    };
    let edition = |record: &Map| record.get_str("edition").unwrap_or_default().to_owned();
    let mut found = Map::new();
    for mut record in records(&listing, RPM) {
        let name = record.remove("name").unwrap_or_default();
        if name == *"gpg-pubkey" {
            continue;
        }
        record.retain(|field, _| field == "edition" || is_wanted(&field.to_string()));
        if let Value::List(versions) = found.entry(name).or_insert(Value::List(Vec::new())) {
            let is_newer = |other: &Map| Scheme::Rpm.compare(&edition(other), &edition(&record));
            let place =
                versions.partition_point(|it| it.as_map().is_some_and(|it| is_newer(it).is_gt()));
            versions.insert(place, record.into());
        }
    }
    for versions in found.values_mut().filter(|_| !detail.all_versions) {
        let mut newest = versions.items()[0].as_map().cloned().unwrap_or_default();
        newest.remove("edition");
        *versions = newest.into();
    }
    Ok(found)
}

//! States for the host's cache of sources.

use crate::data::hash::Algorithm;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::verify::Verification;

state! {
    /// Keep a copy of a source in the host's cache, where `cp.is_cached` finds it.
    "file.cached" strict => cached(Cached {
        /// The source.
        name: String,
        verification: Verification,
    }),
    /// Remove a source's copy from the host's cache.
    "file.not_cached" strict => not_cached(NotCached {
        /// The source.
        name: String,
    }),
}

fn cached(
    Cached {
        name,
        mut verification,
    }: Cached,
    host: &Host,
) -> Result<Plan> {
    let source = verification.choose(&name.into(), host)?;
    let path = host.cache_path(&source)?;
    let checksum = verification.checksum(&source, &path, host)?;
    let algorithm = checksum
        .as_ref()
        .map_or(Algorithm::Sha256, |checksum| checksum.algorithm);
    let old = host
        .is_file(&path)
        .then(|| host.digest(algorithm, &path))
        .transpose()?;
    let shown = path.display().to_string();
    if let Source::Local(_) = source {
        let actual = old.with_context(|| format!("File {shown} is not present on the minion"))?;
        return Ok(match checksum.map(|checksum| checksum.digest) {
            None => Plan::already_right(format!("File {shown} is present on the minion")),
            Some(wanted) if wanted == actual => Plan::already_right(format!(
                "File {shown} is present on the minion and has hash {actual}"
            )),
            Some(wanted) => Plan::fail(format!(
                "File {shown} is present on the minion, but the hash ({actual}) does not match \
                 the specified hash ({wanted})"
            )),
        });
    }
    if let Some(checksum) = checksum
        .as_ref()
        .filter(|checksum| Some(&checksum.digest) == old.as_ref())
    {
        return Ok(Plan::already_right(format!(
            "File is already cached to {shown} with hash {}",
            checksum.digest
        )));
    }
    Ok(Plan::change(
        format!("File will be cached: {source}"),
        Map::new(),
        move |live| {
            let content = live.fetch(&source, verification.verify_ssl)?;
            verification.check(&content, checksum.as_ref(), &source, live)?;
            let new = live.digest(algorithm, &live.cache(&source, &content)?)?;
            if old.as_ref() != Some(&new) {
                live.record("hash", map! {"old" => old, "new" => new});
            }
            Ok(Outcome::ok(format!("File is cached to {shown}")))
        },
    ))
}

fn not_cached(NotCached { name }: NotCached, host: &Host) -> Result<Plan> {
    let source = Source::parse(&name, host.saltenv())?;
    let path = host.cache_path(&source)?;
    Ok(match source {
        Source::Local(_) => {
            Plan::already_right(format!("File {source} is a local path, no action taken"))
        }
        _ if !host.exists(&path) => Plan::already_right(format!("{source} is not cached")),
        _ => Plan::change(
            format!("{} would be deleted", path.display()),
            map! {"deleted" => true},
            move |live| {
                live.remove(&path)?;
                Ok(Outcome::ok(format!("{} was deleted", path.display()))
                    .with_changes(map! {"deleted" => true}))
            },
        ),
    })
}

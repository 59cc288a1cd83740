//! `file.patch`.

use crate::data::words::split_words;
use crate::modules::file::patch::command;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::runtime::verify::Verification;

state! {
    /// Apply a patch to a file or folder, if all of it applies and it has not been.
    "file.patch" => patch(Patch {
        /// The file or folder.
        name: String,
        /// The patch.
        source: Value,
        verification: Verification,
        templating: Templating,
        /// Options for `patch`.
        options: String = "",
        /// Where to keep the hunks that do not apply.
        reject_file: Option<AbsPath>,
        /// How many leading parts to take from the paths in the patch.
        strip: Option<u32>,
    }),
}

fn patch(
    Patch {
        name,
        source,
        mut verification,
        templating,
        options,
        reject_file,
        strip,
    }: Patch,
    host: &Host,
) -> Result<Plan> {
    let target = host.state_path(&name)?;
    ensure!(host.exists(&target), "{name} does not exist");
    let mut options = split_words(&options)?;
    let is_reserved = |option: &&String| {
        ["-N", "--forward", "-r", "--reject-file", "-o", "--output"]
            .iter()
            .any(|it| option.starts_with(it))
    };
    let reserved: Vec<_> = options.iter().filter(is_reserved).cloned().collect();
    ensure!(
        reserved.is_empty(),
        "The following CLI options are not allowed: {}",
        reserved.join(", ")
    );
    options.extend(strip.map(|strip| format!("-p{strip}")));

    let source = verification.choose(&source, host)?;
    let checksum = if let Source::Served(_) = source {
        None
    } else {
        verification.checksum(&source, &target, host)?
    };
    let fetched = host
        .fetch(&source, verification.verify_ssl)
        .context("Unable to manage file")?;
    verification.check(&fetched, checksum.as_ref(), &source, host)?;
    let (file, kept) = templating
        .render_content(fetched, &source, Map::new(), host)?
        .on_disk("patch", host)?;

    let with = |further: &[&str]| {
        command(
            &target,
            &file,
            &options
                .iter()
                .cloned()
                .chain(further.iter().map(|it| it.to_string()))
                .collect::<Vec<_>>(),
            host,
        )
    };
    let trial = host.probe(&with(&["--dry-run", "--batch"])?.only_reads())?;
    if trial.succeeded() {
        let apply = with(&["--batch"])?;
        return Ok(Plan::change(
            "The patch would be applied",
            trial.report(),
            move |live| {
                let (_kept, said) = (kept, live.run(&apply)?);
                let outcome = if said.succeeded() {
                    Outcome::ok("Patch successfully applied")
                } else {
                    Outcome::failed("Failed to apply patch")
                };
                Ok(outcome.with_changes(said.report()))
            },
        ));
    }
    if host
        .probe(&with(&["--dry-run", "-R", "--force"])?.only_reads())?
        .succeeded()
    {
        return Ok(Plan::already_right("Patch was already applied"));
    }
    let failure = |said: &Output| {
        Outcome::failed(format!(
            "Patch would not apply cleanly, no changes made. Results of dry-run are below.\n\n{}{}",
            said.stdout, said.stderr
        ))
    };
    let save_rejects = reject_file
        .map(|path| with(&["--batch", "-o", "/dev/null", "-r", &path.to_string()]))
        .transpose()?;
    Ok(Plan::predict(failure(&trial), move |live| {
        let _kept = kept;
        let saved = save_rejects.map(|command| live.run(&command)).transpose()?;
        Ok(failure(&saved.unwrap_or(trial)))
    }))
}

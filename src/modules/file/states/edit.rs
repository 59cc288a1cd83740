//! States that change part of a text file.

use super::accumulated;
use super::text::Sources;
use crate::data::pattern::escape;
use crate::modules::file::edit::block::Block;
use crate::modules::file::edit::comment::LineStart;
use crate::modules::file::edit::line::LineChange;
use crate::modules::file::edit::replace::Replacement;
use crate::modules::file::edit::{Edit, backup_suffix};
use crate::modules::file::ownership::Owner;
use crate::runtime::prelude::*;

const NOTHING_TO_DO: &str = "No changes needed to be made";

arguments! {
    pub struct Marking {
        /// The file.
        name: String,
        /// A regular expression for the start of the lines.
        regex: String,
        /// What starts a comment.
        char: String = "#",
        /// The suffix of a copy to keep beside the file, or false.
        backup: Value = ".bak",
    }
}

state! {
    /// Replace what a regular expression matches in a file.
    "file.replace" strict => replace(Replace {
        /// The file.
        name: String,
        replacement: Replacement,
    }),
    /// Insert, replace or delete one line.
    "file.line" strict => line(Line {
        /// The file.
        name: String,
        change: LineChange,
        /// Create the file if it is missing.
        create: bool,
        owner: Owner,
        /// The file's mode.
        file_mode: Option<Mode>,
    }),
    /// Keep the lines between two markers.
    "file.blockreplace" strict => blockreplace(Blockreplace {
        /// The file.
        name: String,
        block: Block,
        sources: Sources,
    }),
    /// Turn the lines that match into comments.
    "file.comment" strict => comment(Comment {
        marking: Marking,
        /// Succeed if no such line is there.
        ignore_missing: bool,
    }),
    /// Turn the comments that match back into lines.
    "file.uncomment" strict => uncomment(Marking),
}

fn existing(name: &str, host: &Host) -> Result<PathBuf> {
    let path = host.state_path(name)?;
    ensure!(host.exists(&path), "{}: file not found", path.display());
    Ok(path)
}

fn plan_edit(
    edit: Edit,
    forecast: &str,
    show_changes: bool,
    backup: Option<String>,
    host: &Host,
) -> Plan {
    if !edit.changes() {
        return Plan::already_right(NOTHING_TO_DO);
    }
    edit.foresee(host);
    let changes = map! {"diff" => edit.report(show_changes)};
    Plan::change(forecast, changes.clone(), move |live| {
        edit.commit(backup.as_deref(), live)?;
        Ok(Outcome::ok("Changes were made").with_changes(changes))
    })
}

fn replace(Replace { name, replacement }: Replace, host: &Host) -> Result<Plan> {
    if replacement.ignore_if_missing && !host.exists(host.state_path(&name)?) {
        return Ok(Plan::already_right(NOTHING_TO_DO));
    }
    let edit = replacement.edit(&existing(&name, host)?, host)?;
    Ok(plan_edit(
        edit,
        "Changes would have been made",
        replacement.show_changes,
        backup_suffix(&replacement.backup),
        host,
    ))
}

fn line(
    Line {
        name,
        change,
        create,
        owner,
        file_mode,
    }: Line,
    host: &Host,
) -> Result<Plan> {
    let path = if create {
        host.state_path(&name)?
    } else {
        existing(&name, host)?
    };
    let (is_new, wanted) = (!host.exists(&path), owner.wanted(file_mode, host));
    let mut edit = Edit::open_or_new(&path, None, host)?;
    change.apply(&mut edit)?;
    let plan = plan_edit(
        edit,
        "Changes would be made",
        change.show_changes,
        change.backup_suffix().filter(|_| !is_new),
        host,
    );
    let prediction = match &plan {
        _ if is_new => super::presence::predict_creation(&path),
        Plan::Change(prediction, _) => prediction.clone(),
        _ => Outcome::ok(NOTHING_TO_DO),
    };
    Ok(Plan::predict(prediction, move |live| {
        wanted.check()?;
        if is_new {
            live.write_file_as(&path, "", wanted.attributes())?;
        }
        wanted.enforce(&path, true, live)?;
        plan.carry_out(live)
    }))
}

fn blockreplace(
    Blockreplace {
        name,
        mut block,
        sources,
    }: Blockreplace,
    host: &Host,
) -> Result<Plan> {
    let path = existing(&name, host)?;
    let own = Some(std::mem::take(&mut block.content)).filter(|content| !content.is_empty());
    block.content = own
        .into_iter()
        .chain(accumulated::for_block(&path, host))
        .collect::<Vec<_>>()
        .join("\n");
    block.content.extend(sources.texts(host)?);
    let edit = block.edit(&path, host).map_err(|error| {
        anyhow!("Encountered error managing block: {error:#}. See the log for details.")
    })?;
    Ok(plan_edit(
        edit,
        "Changes would be made",
        block.show_changes,
        backup_suffix(&block.backup),
        host,
    ))
}

fn comment(
    Comment {
        marking,
        ignore_missing,
    }: Comment,
    host: &Host,
) -> Result<Plan> {
    let mut edit = Edit::open(&existing(&marking.name, host)?, None, host)?;
    let (start, mark) = (LineStart::new(&marking.regex), escape(marking.char.trim()));
    let commented = start.after(&format!(r"{mark}[ \t]*"));
    edit.set_commented(&marking.regex, &marking.char, true)?;
    if edit.changes() {
        edit.foresee(host);
        return Ok(plan_marking(edit, marking, true, true));
    } else if edit.holds(&commented)? {
        return Ok(Plan::already_right("Pattern already commented"));
    } else if edit.holds(&start.after(&format!(r"^(?!\s*{mark})\s*")))? {
        // The line is there, but indented.
        return Ok(plan_marking(edit, marking, true, false));
    }
    ensure!(
        ignore_missing,
        "{}: Pattern not found",
        start.body.trim_end_matches('$')
    );
    Ok(Plan::already_right(
        "Pattern not found and ignore_missing set to True",
    ))
}

fn uncomment(marking: Marking, host: &Host) -> Result<Plan> {
    let mut edit = Edit::open(&existing(&marking.name, host)?, None, host)?;
    let start = LineStart::new(&marking.regex);
    edit.set_commented(&marking.regex, &marking.char, false)?;
    let is_active = edit.holds(&start.after(r"^[ \t]*"))?;
    if edit.changes() {
        edit.foresee(host);
        return Ok(plan_marking(edit, marking, false, is_active));
    } else if is_active {
        return Ok(Plan::already_right("Pattern already uncommented"));
    }
    let is_indented = edit.holds(&start.after(&format!(r"{}[ \t]*", escape(&marking.char))))?;
    ensure!(is_indented, "{}: Pattern not found", marking.regex);
    Ok(plan_marking(edit, marking, false, false))
}

fn plan_marking(
    edit: Edit,
    Marking { name, backup, .. }: Marking,
    commented: bool,
    succeeds: bool,
) -> Plan {
    let done = if commented {
        "Commented"
    } else {
        "Uncommented"
    };
    let mut outcome = match succeeds {
        true => Outcome::ok(format!("{done} lines successfully")),
        false => Outcome::failed(format!("Expected {} lines not found", done.to_lowercase())),
    };
    if edit.changes() {
        outcome.changes.insert("diff", edit.diff());
    }
    Plan::change(
        format!("File {name} is set to be updated"),
        map! {name => "updated"},
        move |live| {
            edit.commit(backup_suffix(&backup).as_deref(), live)?;
            Ok(outcome)
        },
    )
}

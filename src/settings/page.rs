//! `docs/settings.md`, which is made from the table.

use std::path::Path;

use super::{Row, SECTIONS, Treatment};
use crate::runtime::engine::keywords;

const INTRODUCTION: &str = "# Settings

Every option of a Salt 3008 master or minion, and what brine does with it. The master's come from
[its config and the Saltfile](command-line.md#where-options-come-from); a minion's from `ssh_minion_opts` and the
roster's `minion_opts`. Every job reads them this way, and so does `--check`. This page is generated from
`src/settings/table.rs`.

| Word | Meaning |
| --- | --- |
| Works | brine obeys it. |
| For every host | Each host gets it, unless its own options set it. |
| Refused | Anything but Salt's default stops the run, or that host, and names the option. |
| Refused when used | Only a job that needs it fails. |
| Warns | It has no effect, and brine says so. |
| No meaning | It cannot matter here, so a running `salt-master` can share the file. |

An option in the wrong letter case stops the run. A quoted `'False'` is false, and other text where a boolean belongs is
an error. Keys that Salt does not know are yours, for `config.get`.

## The grain `state_runs_disabled`

Each entry of this list keeps something from running on its host, in a dry run too.

| Entry | Effect |
| --- | --- |
| `highstate` | A run of the top file is refused. |
| an SLS name, or `NAME.*` for all below it | A run that names it is refused. Where the top file or an include brings it in, its states fail. |
| a glob of state functions, such as `pkg.*` | Those states fail. |
";

fn cell(treatment: Treatment) -> String {
    match treatment {
        Treatment::Honoured(text) => format!("**Works.** {text}"),
        Treatment::ForEveryHost => "**For every host.**".into(),
        Treatment::Refused(text) => format!("**Refused.** {text}"),
        Treatment::RefusedWhenUsed(text) => format!("**Refused when used.** {text}"),
        Treatment::Warned(text) => format!("**Warns.** {text}"),
        Treatment::Meaningless(text) => format!("No meaning. {text}"),
        Treatment::Same => "The same.".into(),
    }
}

fn line(row: &'static Row) -> String {
    let names: Vec<String> = row
        .settings()
        .map(|setting| format!("`{}`", setting.name))
        .collect();
    format!(
        "| {} | {} | {} |\n",
        names.join(", "),
        cell(row.master),
        cell(row.minion)
    )
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (heading, rows) in SECTIONS {
        page += &format!(
            "\n## {heading}\n\n| Options | In the master config | For a minion |\n| --- | --- \
             | --- |\n"
        );
        page.extend(rows.iter().map(line));
    }
    page += "\n## Keywords of any state\n\nAll of Salt's work, except that these cannot matter. \
         The arguments of single functions are in the\n[reference](reference/states.md).\n\n| \
         Keyword | Why |\n| --- | --- |\n";
    page.extend(
        keywords::MEANINGLESS.map(|(keyword, reason)| format!("| `{keyword}` | {reason} |\n")),
    );
    page
}

#[test]
fn the_reference_of_settings_matches_the_table() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/settings.md");
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|stored| stored == page()),
        "docs/settings.md is out of date: run `UPDATE_REFERENCE=1 cargo test --lib reference`"
    );
}

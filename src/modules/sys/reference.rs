//! Makes `docs/reference` from the declarations, and tests that it is current.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::*;

fn page(title: &str, manuals: &[Manual]) -> String {
    let mut page = format!(
        "# {title}\n\nMade from the declarations in the source; see [Functions](../functions.md).\n"
    );
    for of_module in manuals.chunk_by(|a, b| a.module() == b.module()) {
        write!(page, "\n## {}\n", of_module[0].module()).unwrap();
        let mut listed: Vec<(&str, String)> = Vec::new();
        for function in of_module {
            let name = function.name;
            let line = |field| {
                let (name, default, doc) = argument_parts(field);
                format!("- `{name}`{default}: {doc}\n")
            };
            let arguments: String = function.fields.iter().copied().map(line).collect();
            assert!(
                !function.doc.is_empty() && !arguments.contains(": \n"),
                "{name} lacks documentation:\n{arguments}"
            );
            write!(page, "\n### {name}\n\n{}\n", function.doc.trim()).unwrap();
            match listed
                .iter()
                .find(|(_, earlier)| *earlier == arguments && arguments.lines().count() > 2)
            {
                Some((earlier, _)) => write!(page, "\nArguments as for `{earlier}`.\n").unwrap(),
                None if arguments.is_empty() => {}
                None => write!(page, "\n{arguments}").unwrap(),
            }
            listed.push((name, arguments));
        }
    }
    page
}

/// A row for each argument that is never read, with all the functions that have it.
fn without_effect() -> String {
    let all = [
        manuals::states(),
        manuals::registered_functions(),
        manuals::functions(),
    ];
    let mut rows: BTreeMap<(&str, &str), BTreeSet<&str>> = BTreeMap::new();
    for Manual { name, fields, .. } in all.into_iter().flatten() {
        let is_idle = |field: &&Field| {
            field.identifier.starts_with('_') && field.note != <Unsupported as FromValue>::NOTE
        };
        for field in fields.into_iter().filter(is_idle) {
            rows.entry((field.name(), field.doc.trim()))
                .or_default()
                .insert(name);
        }
    }
    let unexplained: Vec<_> = rows
        .iter()
        .filter(|((_, reason), _)| reason.is_empty())
        .collect();
    assert!(
        unexplained.is_empty(),
        "say why these cannot matter, or make them work: {unexplained:?}"
    );
    let mut page =
        "# Arguments without effect\n\nMade from the declarations in the source. Each is \
         accepted, and cannot matter here. [Settings](../settings.md) has the options.\n\n| \
         Argument | Of | Why |\n| --- | --- | --- |\n"
            .to_owned();
    for ((argument, reason), names) in rows {
        let names = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
        writeln!(page, "| `{argument}` | {} | {reason} |", names.join(", ")).unwrap();
    }
    page
}

#[test]
fn the_reference_matches_the_declarations() {
    let states = page("State functions", &manuals::states());
    let functions = page("Execution functions", &manuals::functions());
    for (file, current) in [
        ("states.md", states),
        ("functions.md", functions),
        ("without-effect.md", without_effect()),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("docs/reference")
            .join(file);
        if std::env::var_os("UPDATE_REFERENCE").is_some() {
            Live::for_tests().write_file(&path, &current).unwrap();
        }
        let is_current = crate::sys::READER.read_text(&path).unwrap() == Some(current);
        assert!(
            is_current,
            "docs/reference/{file} is out of date: run `UPDATE_REFERENCE=1 cargo test --lib \
             reference`"
        );
    }
}

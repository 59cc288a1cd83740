//! Keywords that Salt would ignore, but that must stop a state: without them it would do more than
//! its writer meant.

use crate::function::{Field, asks_for_dry_run, nearest};
use crate::runtime::engine::keywords::{REQUISITES, is_global_or_of_guards};
use crate::runtime::prelude::*;

/// The arguments that make a state remove things.
const REMOVING: [&str; 3] = ["clean", "force", "force_symlinks"];

/// What trees carry over from other `file` states. None of them could spare anything.
const HARMLESS: &str = "attrs backup clean contents contents_pillar context create defaults \
    dir_mode file_mode force group keep_source makedir makedirs mkdirs mode owner replace \
    show_changes show_diff skip_verify source source_hash target template user";

/// Guards, and the arguments with which other states spare things.
const RESTRAINTS: &str = "onlyif unless creates exclude exclude_pat exclude_pattern include_pat \
    matches age older_than maxdepth children_only";

/// For a state that removes a path which it names, so that only a lost restraint can matter.
pub fn for_absent(fields: &'static [Field], given: &Map) -> Result<()> {
    refuse_restraints(&unknown(fields, given))
}

/// For a state that always chooses what to remove.
pub fn for_removal(fields: &'static [Field], given: &Map) -> Result<()> {
    let Some(keyword) = unknown(fields, given)
        .into_iter()
        .find(|it| !is_harmless(it, given))
    else {
        return Ok(());
    };
    let known = names(fields)
        .chain(["onlyif", "unless", "creates"])
        .chain(REQUISITES);
    let hint =
        nearest(&keyword.to_lowercase(), known).map(|near| format!(" Did you mean '{near}'?"));
    bail!(
        "'{keyword}' is an invalid keyword argument, and might have spared something, so nothing \
         was done. Correct or remove it.{}",
        hint.unwrap_or_default()
    )
}

/// For a state that may remove things or render a template, as its arguments say.
pub fn by_arguments(fields: &'static [Field], given: &Map) -> Result<()> {
    let is_declared = |wanted: &str| names(fields).any(|name| name == wanted);
    let is_on = |name: &str| {
        is_declared(name)
            && given
                .get(name)
                .is_some_and(|value| value.as_flag().unwrap_or(true))
    };
    let removes = REMOVING.into_iter().any(is_on);
    if !is_on("template") {
        return if removes {
            for_removal(fields, given)
        } else {
            Ok(())
        };
    }
    let variables = unknown(fields, given);
    for variable in &variables {
        ensure!(
            !asks_for_dry_run(variable),
            "'{variable}' would only reach the template, so nothing was done. For a dry run, give \
             brine test=True; for a variable, put it under `context`"
        );
        // `USER` beside `user` is plainly meant for the template.
        let meant = variable.to_lowercase();
        ensure!(
            !is_declared(&meant) || given.contains_key(&meant),
            "'{variable}' would only reach the template. Write it as `{meant}`, or for a \
             variable, put it under `context`"
        );
    }
    if removes {
        refuse_restraints(&variables)
    } else {
        Ok(())
    }
}

fn names(fields: &'static [Field]) -> impl Iterator<Item = &'static str> {
    Field::flatten(fields)
        .into_iter()
        .filter(|field| field.prefix.is_empty())
        .map(Field::name)
}

fn unknown(fields: &'static [Field], given: &Map) -> Vec<String> {
    let is_known = |key: &String| is_global_or_of_guards(key) || names(fields).any(|it| it == key);
    given
        .keys()
        .map(Value::to_string)
        .filter(|key| !is_known(key))
        .collect()
}

fn is_harmless(keyword: &str, given: &Map) -> bool {
    match keyword {
        // To turn it off would spare what is below.
        "recurse" | "recursive" => given
            .get(keyword)
            .is_some_and(|it| it.as_flag().unwrap_or(true)),
        _ => keyword.starts_with("win_") || HARMLESS.split(' ').any(|it| it == keyword),
    }
}

fn refuse_restraints(keywords: &[String]) -> Result<()> {
    for keyword in keywords
        .iter()
        .filter(|keyword| !is_harmless(keyword, &Map::new()))
    {
        if let Some(meant) = RESTRAINTS
            .split(' ')
            .chain(REQUISITES)
            .find(|it| resembles(keyword, it))
        {
            bail!(
                "'{keyword}' is an invalid keyword argument that reads like `{meant}` but would \
                 hold nothing back, so nothing was done. Correct or remove it"
            );
        }
    }
    Ok(())
}

/// Whether two names differ only in letter case, `_`, `-` and one slip after the first letter.
fn resembles(written: &str, meant: &str) -> bool {
    let [written, meant] =
        [written, meant].map(|name| name.to_lowercase().replace(['_', '-', ' '], ""));
    let slips = usize::from(meant.len() > 4);
    written.get(..1) == meant.get(..1) && strsim::damerau_levenshtein(&written, &meant) <= slips
}

#[cfg(test)]
mod tests {
    use crate::data::yaml;
    use crate::runtime::registry::find_state;

    fn is_refused(call: &str) -> bool {
        let (state, arguments) = call.split_once(' ').unwrap();
        let given = yaml::load(&format!("{{name: /srv/a, {arguments}}}")).unwrap();
        find_state(state)
            .unwrap()
            .0
            .screen(given.as_map().unwrap())
            .is_err()
    }

    #[test]
    fn a_keyword_that_might_have_spared_something_stops_the_state() {
        for call in [
            "file.tidied days: 30",
            "file.tidied age: 30, recurse: false",
            "file.tidied age: null",
            "file.tidied age: 30, size: null",
            "file.tidied age: 30, age_size_only: size",
            "file.absent only_if: 'false'",
            "file.absent unles: 'true'",
            "file.absent on-changes: [a]",
            "file.absent exclude_pat: uploads",
            "file.directory clean: true, keep: a",
            "file.symlink force: 'yes', backup_name: old",
            "file.copy force: true, only_if: 'false'",
            "file.rename force: true, only_if: 'false'",
            "file.hardlink force: true, only_if: 'false'",
            "file.recurse clean: true, exclude: uploads",
            "file.recurse clean: true, template: jinja, excludes: uploads",
            "file.recurse template: jinja, Exclude_pat: '*.db'",
            "file.managed template: jinja, Replace: false",
            "file.managed template: jinja, test: true",
        ] {
            assert!(is_refused(call), "{call}");
        }
    }

    #[test]
    fn what_trees_pass_harmlessly_does_not() {
        for call in [
            "file.tidied age: 0, age_size_only: age, user: root, require: [a], __id__: a",
            "file.absent force: true, user: root, recurse: true, create: false, patch: 1, port: 80",
            "file.directory clean: 'False', keep: a",
            "file.symlink force: true, dir_mode: 755, recurse: [user], win_owner: a",
            "file.recurse clean: true, template: jinja, users: [a], excluded_hosts: [b]",
            "file.managed force: true, colour: red",
            "file.managed template: jinja, user: root, USER: app, Name: a, Listen: 80",
        ] {
            assert!(!is_refused(call), "{call}");
        }
    }
}

//! The `.repo` files of dnf, yum and zypper.

use crate::runtime::fields::one_word;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

const LINKS: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

/// One section of a file.
pub struct Repo {
    pub id: String,
    pub file: PathBuf,
    pub settings: Map,
    lines: std::ops::Range<usize>,
}

fn folder(host: &Host) -> Result<&'static str> {
    Ok(if host.family()? == "Suse" {
        "/etc/zypp/repos.d"
    } else {
        "/etc/yum.repos.d"
    })
}

fn sections(file: &Path, lines: &[String]) -> Vec<Repo> {
    let mut repos: Vec<Repo> = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        if let Some(id) = line
            .trim()
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            repos.push(Repo {
                id: id.into(),
                file: file.into(),
                settings: Map::new(),
                lines: number..number + 1,
            });
            continue;
        }
        let Some(Repo {
            settings,
            lines: span,
            ..
        }) = repos.last_mut()
        else {
            continue;
        };
        span.end = number + 1;
        if let Some(comment) = line.trim().strip_prefix('#') {
            let earlier = settings
                .get("comments")
                .map_or(&[][..], Value::items)
                .iter()
                .cloned();
            settings.insert(
                "comments",
                earlier
                    .chain([comment.trim_start().into()])
                    .collect::<Value>(),
            );
        } else if let Some((_, Value::Str(value))) = settings
            .last_mut()
            .filter(|_| line.starts_with([' ', '\t']))
        {
            *value = format!("{value}\n{}", line.trim()).trim_end().to_owned();
        } else if let Some((key, value)) = line.split_once('=') {
            settings.insert(key.trim(), value.trim());
        }
    }
    repos
}

pub fn all(host: &Host) -> Result<Vec<Repo>> {
    let mut repos = Vec::new();
    for file in host.glob(&format!("{}/*.repo", folder(host)?))? {
        repos.extend(sections(&file, &host.lines_of(&file)?));
    }
    Ok(repos)
}

/// `copr:OWNER/NAME` stands for the ID that dnf gives such a repository.
pub fn find(host: &Host, id: &str) -> Result<Option<Repo>> {
    let copr = id.strip_prefix("copr:").map(|project| {
        format!(
            "copr:copr.fedorainfracloud.org:{}",
            project.replace('/', ":")
        )
    });
    Ok(all(host)?
        .into_iter()
        .find(|repo| repo.id == id || Some(&repo.id) == copr.as_ref()))
}

fn spelt(value: &Value) -> Value {
    match value {
        Value::Bool(flag) => u32::from(*flag).to_string().into(),
        Value::List(items) => items
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join("\n")
            .into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

/// The settings after a change. An empty value removes its key, and one kind of link removes the
/// others.
pub fn merged(old: &Map, wanted: &Map) -> Result<Map> {
    let links = LINKS.iter().filter(|link| wanted.is_set(link)).count();
    ensure!(
        links < 2,
        "One and only one of {} can be used",
        LINKS.join(", ")
    );
    let mut new = old.clone();
    new.retain(|key, _| {
        links == 0
            || !LINKS
                .iter()
                .any(|link| key == *link && !wanted.is_set(link))
    });
    for (key, value) in wanted {
        one_word(
            "the name of a repository's setting",
            &key.to_string(),
            &['=', '[', '#', ';'],
        )?;
        ensure!(
            !spelt(value).to_string().contains('\r'),
            "`{key}` cannot hold a carriage return"
        );
        let unchanged = match (value, (**old).get(key)) {
            (Value::Bool(flag), Some(old)) => old.as_flag().is_ok_and(|old| old == *flag),
            (Value::Bool(true), None) => *key == *"enabled" && !old.is_empty(),
            _ => false,
        };
        if !unchanged {
            new.insert(
                key.clone(),
                if *key == *"comments" {
                    value.items().to_vec().into()
                } else {
                    spelt(value)
                },
            );
        }
    }
    new.retain(|key, value| value.is_truthy() || (**old).get(key) == Some(value));
    Ok(new)
}

fn replace(live: &Live, repo: &Repo, section: Vec<String>) -> Result<()> {
    let mut lines = live.lines_of(&repo.file)?;
    lines.splice(repo.lines.clone(), section);
    live.write_lines(&repo.file, &lines)
}

/// Adds or changes a repository, and returns it as it then is.
pub fn write(live: &Live, id: &str, wanted: &Map) -> Result<Repo> {
    ensure!(
        !plain_name(id)?.contains([']', '/']) || id.starts_with("copr:"),
        "{id} cannot be a repository's ID"
    );
    if let Some(project) = id
        .strip_prefix("copr:")
        .filter(|_| matches!(find(live, id), Ok(None)))
    {
        live.must(
            super::dnf::Dnf::program(live, &Default::default()).args(["copr", "enable", project]),
        )?;
    }
    let file = Path::new(folder(live)?).join(format!("{id}.repo"));
    let end = live.lines_of(&file)?.len();
    let repo = find(live, id)?.unwrap_or(Repo {
        id: id.into(),
        file,
        settings: Map::new(),
        lines: end..end,
    });
    let mut settings = merged(&repo.settings, wanted)?;
    let linked = LINKS.iter().any(|link| settings.is_set(link));
    ensure!(
        linked,
        "The repo does not exist and needs to be created, but none of {} was given",
        LINKS.join(", ")
    );
    let comments = settings.remove("comments").unwrap_or_default();
    let mut section = vec![format!("[{}]", repo.id)];
    section.extend(
        settings
            .iter()
            .map(|(key, value)| format!("{key}={}", value.to_string().replace('\n', "\n "))),
    );
    section.extend(
        comments
            .items()
            .iter()
            .map(|it| format!("# {}", it.to_string().replace('\n', "\n# "))),
    );
    section.push(String::new());
    replace(live, &repo, section)?;
    find(live, id)?.with_context(|| format!("{id} is not in {}", repo.file.display()))
}

pub fn remove(live: &Live, repo: &Repo) -> Result<String> {
    let (id, file) = (&repo.id, repo.file.display());
    if sections(&repo.file, &live.lines_of(&repo.file)?).len() == 1 {
        return live
            .remove(&repo.file)
            .map(|_| format!("File {file} containing repo {id} has been removed"));
    }
    replace(live, repo, Vec::new()).map(|()| format!("Repo {id} has been removed from {file}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_kind_of_link_replaces_another_and_flags_keep_their_spelling() {
        let lines = [
            "[a]",
            "mirrorlist = m",
            "gpgcheck=True",
            "gpgkey=one",
            "  two",
        ]
        .map(String::from);
        let old = sections(Path::new("a.repo"), &lines).remove(0).settings;
        let new = merged(
            &old,
            &map! {"baseurl" => "b", "gpgcheck" => true, "enabled" => true},
        )
        .unwrap();
        assert_eq!(
            new,
            map! {"gpgcheck" => "True", "gpgkey" => "one\ntwo", "baseurl" => "b"}
        );
    }
}

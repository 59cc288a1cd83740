//! The owner, group and mode that a path should have, and how it differs from them.

use crate::runtime::prelude::*;

arguments! {
    #[derive(Clone)]
    pub struct Owner {
        /// The owner, by name or number.
        user: Option<Value>,
        /// The group, by name or number.
        group: Option<Value>,
        /// An old name for `user`.
        owner: Option<Value>,
    }
}

/// A user or group as it was written, and its number if the host knows it.
#[derive(Clone)]
pub struct Named {
    pub given: Value,
    pub id: Option<u32>,
    /// The number goes by an earlier name, which is the one that its files show.
    is_shadowed: bool,
}

#[derive(Clone, Default)]
pub struct Wanted {
    pub user: Option<Named>,
    pub group: Option<Named>,
    pub mode: Option<Mode>,
}

fn named(
    given: Option<Value>,
    look_up: &dyn Fn(&str) -> Option<u32>,
    name_of: &dyn Fn(u32) -> Value,
) -> Option<Named> {
    let given = given.filter(|given| given.is_truthy() || given.as_int().is_some())?;
    let id = given
        .as_int()
        .map_or_else(|| look_up(&given.to_string()), |id| id.try_into().ok());
    // Directories such as Active Directory answer to a name in any case.
    let is_other = |id| {
        !name_of(id)
            .to_string()
            .eq_ignore_ascii_case(&given.to_string())
    };
    Some(Named {
        is_shadowed: given.as_int().is_none() && id.is_some_and(is_other),
        given,
        id,
    })
}

impl Owner {
    pub fn wanted(self, mode: Option<Mode>, host: &Host) -> Wanted {
        Wanted::new(self.user.or(self.owner), self.group, mode, host)
    }

    /// As `wanted`, where no user means the one that runs the thin, and no group that user's own.
    pub fn wanted_or_own(self, mode: Option<Mode>, host: &Host) -> Result<Wanted> {
        if cfg!(windows) {
            return Ok(Wanted::default());
        }
        let user = self
            .user
            .or(self.owner)
            .map_or_else(|| host.own_user().map(|own| own.name.into()), Ok)?;
        let mut wanted = Wanted::new(Some(user), self.group, mode, host);
        if wanted.group.is_none() {
            let gid = wanted
                .attributes()
                .uid
                .and_then(|uid| host.user_by_uid(uid))
                .map_or(0, |user| user.gid);
            wanted.group = Some(Named {
                given: host.group_name(gid),
                id: Some(gid),
                is_shadowed: false,
            });
        }
        Ok(wanted)
    }
}

impl Wanted {
    pub fn new(
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
        host: &Host,
    ) -> Wanted {
        let user = named(user, &|name| host.user(name).map(|user| user.uid), &|uid| {
            host.user_name(uid)
        });
        let group = named(
            group,
            &|name| host.group(name).map(|group| group.gid),
            &|gid| host.group_name(gid),
        );
        Wanted { user, group, mode }
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Wanted {
        Wanted {
            mode,
            ..self.clone()
        }
    }

    /// For the folders made on the way to a file: `dir_mode`, or the file's mode made searchable.
    pub fn for_parents(&self, dir_mode: Option<Mode>) -> Attributes {
        let searchable = |Mode(mode)| {
            [0, 3, 6]
                .into_iter()
                .filter(|at| mode >> at & 7 != 0)
                .fold(mode & 0o777, |mode, at| mode | 1 << at)
        };
        Attributes {
            mode: dir_mode
                .map(|Mode(mode)| mode)
                .or(self.mode.map(searchable)),
            ..self.attributes()
        }
    }

    fn unknown(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let both = [("User", &self.user), ("Group", &self.group)];
        both.into_iter().filter_map(|(kind, named)| {
            Some((kind, &named.as_ref().filter(|it| it.id.is_none())?.given))
        })
    }

    /// Fails for an unknown user or group. A dry run does not ask, since an earlier state may
    /// create them.
    pub fn check(&self) -> Result<()> {
        let sentence = |(kind, name)| {
            format!(
                "{kind} {name} is not available{}",
                if kind == "User" { " " } else { "" }
            )
        };
        let complaint: String = self.unknown().map(sentence).collect();
        ensure!(complaint.is_empty(), complaint);
        Ok(())
    }

    /// As `check`, in the words that links and archives use.
    pub fn check_exist(&self) -> Result<()> {
        let sentences: Vec<_> = self
            .unknown()
            .map(|(kind, name)| format!("{kind} {name} does not exist"))
            .collect();
        ensure!(
            sentences.is_empty(),
            "{}{}",
            sentences.join(". "),
            if sentences.len() > 1 { "." } else { "" }
        );
        Ok(())
    }

    fn shadowed(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let both = [("user", &self.user), ("group", &self.group)];
        both.into_iter().filter_map(|(key, named)| {
            Some((key, &named.as_ref().filter(|it| it.is_shadowed)?.given))
        })
    }

    /// Salt compares owners by name, so it fails for a name whose number goes by another.
    pub fn confirm(&self, mut outcome: Outcome) -> Outcome {
        for (key, name) in self.shadowed() {
            outcome.changes.remove(key);
            (outcome.result, outcome.comment) =
                (Some(false), format!("Failed to change {key} to {name}"));
        }
        outcome
    }

    pub fn attributes(&self) -> Attributes {
        let id = |named: &Option<Named>| named.as_ref().and_then(|named| named.id);
        Attributes {
            uid: id(&self.user),
            gid: id(&self.group),
            mode: self.mode.map(|Mode(mode)| mode),
        }
    }

    /// `user:group`, as they were written.
    pub fn label(&self) -> String {
        [&self.user, &self.group]
            .map(|named| {
                named
                    .as_ref()
                    .map(|it| it.given.to_string())
                    .unwrap_or_default()
            })
            .join(":")
    }

    /// The wanted values of what is not so yet, as `changes` shows them.
    pub fn differences_from(&self, current: Attributes) -> Map {
        let mut changes = Map::new();
        for (key, named, id) in [
            ("user", &self.user, current.uid),
            ("group", &self.group, current.gid),
        ] {
            let differing = named
                .as_ref()
                .filter(|named| named.id != id || named.is_shadowed);
            changes.extend(differing.map(|named| (key.into(), named.given.clone())));
        }
        changes.extend(
            self.mode
                .filter(|mode| current.mode.is_some_and(|it| it != mode.0))
                .map(|mode| ("mode".into(), mode.into())),
        );
        changes
    }

    /// Empty if nothing is at the path. A link that is not followed has no mode to differ in.
    pub fn differences(&self, path: &Path, follow_links: bool, host: &Host) -> Result<Map> {
        let followed = if follow_links {
            host.metadata(path)?
        } else {
            None
        };
        let Some(found) =
            followed.map_or_else(|| host.link_metadata(path), |found| Ok(Some(found)))?
        else {
            return Ok(Map::new());
        };
        let current = Attributes::of(&found);
        Ok(self.differences_from(Attributes {
            mode: current.mode.filter(|_| !found.is_symlink()),
            ..current
        }))
    }

    /// Returns what it changed.
    pub fn enforce(&self, path: &Path, follow_links: bool, live: &Live) -> Result<Map> {
        let changes = self.differences(path, follow_links, live)?;
        if changes.is_empty() {
            return Ok(changes);
        }
        self.check()?;
        if live.is_link(path) && !(follow_links && live.exists(path)) {
            live.set_link_owner(path, self.attributes())?;
        } else {
            live.set_attributes(path, self.attributes())?;
        }
        // Some file systems accept a change and do not make it.
        let mut left = self.differences(path, follow_links, live)?;
        self.shadowed().for_each(|(key, _)| drop(left.remove(key)));
        left.first().map_or(Ok(changes), |(what, wanted)| {
            Err(anyhow!("Failed to change {what} to {wanted}"))
        })
    }
}

impl Host {
    /// The number itself if no account has it.
    pub fn user_name(&self, uid: u32) -> Value {
        self.user_by_uid(uid)
            .map_or(uid.into(), |user| user.name.into())
    }

    pub fn group_name(&self, gid: u32) -> Value {
        self.group_by_gid(gid)
            .map_or(gid.into(), |group| group.name.into())
    }

    /// A state's path: `~` expanded, and absolute.
    pub fn state_path(&self, name: &str) -> Result<PathBuf> {
        let path = PathBuf::from(self.expand_home(name));
        ensure!(
            path.is_absolute(),
            "Specified file {} is not an absolute path",
            path.display()
        );
        Ok(path)
    }
}

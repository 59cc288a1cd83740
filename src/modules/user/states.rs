//! User accounts.

use std::collections::BTreeSet;

use super::users::{
    Accounts, Edit, GECOS, NewUser, Place, Shadow, gecos_parts, hash_like, merge_gecos,
};
use crate::runtime::prelude::*;
use crate::sys::accounts::User;

const NO_HOME: &str = "/dev/null";
const REDACTED: &str = "XXX-REDACTED-XXX";
/// The arguments for `Shadow::AGES`.
const AGES: [&str; 6] = [
    "date",
    "mindays",
    "maxdays",
    "warndays",
    "inactdays",
    "expire",
];

state! {
    /// Keep an account, with whichever of its settings are given.
    "user.present" strict => present(Present {
        user: NewUser,
        /// Further groups, to be joined only if they exist.
        optional_groups: Vec<String>,
        /// Leave the groups that are not named. No effect unless some are.
        remove_groups: bool = true,
        /// When `home` changes, move the files there.
        persist_home: bool,
        /// The password's hash, or with `hash_password` the password.
        password: Option<String>,
        /// Hash `password` with SHA-512.
        hash_password: bool,
        /// Set `password` again if it has been changed.
        enforce_password: bool = true,
        /// Let the account log in without a password. Together with `password`, it never opens a
        /// locked account.
        empty_password: bool,
        /// Whether the password is locked.
        password_lock: Option<bool>,
        /// The day of the password's last change, counted from 1970.
        date: Option<i64>,
        /// Days before the password may be changed.
        mindays: Option<i64>,
        /// Days before the password must be changed.
        maxdays: Option<i64>,
        /// Days of warning before that.
        warndays: Option<i64>,
        /// Days after that until the account is locked.
        inactdays: Option<i64>,
        /// The day on which the account expires, counted from 1970; -1 for never.
        expire: Option<i64>,
        /// Let `uid` change an existing account. Its files outside the home folder keep the old
        /// number.
        allow_uid_change: bool,
        /// Let `gid` change an existing account.
        allow_gid_change: bool,
        place: Place,
        /// Only Windows uses it.
        _win_homedrive: Needless,
        /// Only Windows uses it.
        _win_profile: Needless,
        /// Only Windows uses it.
        _win_logonscript: Needless,
        /// Only Windows uses it.
        _win_description: Needless,
    }),
    /// Keep an account off the host.
    "user.absent" strict => absent(Absent {
        /// The account.
        name: String,
        /// Remove its home folder too.
        purge: bool,
        /// Remove it even while it is logged in.
        force: bool,
        place: Place,
    }),
}

impl Present {
    fn ages(&self) -> [Option<i64>; 6] {
        [
            self.date,
            self.mindays,
            self.maxdays,
            self.warndays,
            self.inactdays,
            self.expire.filter(|day| *day != 0),
        ]
    }

    fn password(&self) -> Option<&String> {
        self.password
            .as_ref()
            .filter(|password| !password.is_empty() && !self.empty_password)
    }

    /// Whether the state asks both for a password and for none.
    fn is_torn(&self) -> bool {
        self.empty_password
            && self
                .password
                .as_ref()
                .is_some_and(|password| !password.is_empty())
    }

    fn must_empty(&self, shadow: &Shadow) -> bool {
        let stays_locked = self.is_torn() && shadow.is_locked()
            || self.password_lock == Some(true) && shadow.is_bare_lock();
        self.empty_password && !shadow.hash.is_empty() && !stays_locked
    }

    /// An account without a password has none to unlock: lifting its lock would let anyone in.
    fn lock_change(&self, shadow: &Shadow) -> Option<bool> {
        self.password_lock
            .filter(|lock| *lock != shadow.is_locked() && !shadow.is_bare_lock())
    }

    /// The account's password and ages, if the state is about them. Without a line in `shadow`, no
    /// age is set.
    fn shadow(&self, accounts: &Accounts, user: &User) -> Result<Option<Shadow>> {
        let unlisted = || Shadow {
            hash: user.password.clone(),
            ages: [-1; 6],
            class: None,
        };
        self.minds_shadow()
            .then(|| Ok(accounts.shadow(&user.name)?.unwrap_or_else(unlisted)))
            .transpose()
    }

    fn minds_shadow(&self) -> bool {
        let flags =
            self.empty_password || self.password_lock.is_some() || self.user.loginclass.is_some();
        flags || self.password().is_some() || self.ages().iter().any(Option::is_some)
    }

    /// The primary group that an existing account should have, as it was given.
    fn primary(&self, accounts: &Accounts) -> Result<Option<Value>> {
        let namesake =
            self.user.usergroup == Some(true) && accounts.group(&self.user.name)?.is_some();
        Ok(if namesake {
            Some(Value::from(&self.user.name))
        } else {
            self.user.gid.clone().filter(|gid| *gid != *"")
        })
    }

    /// The account's other groups, if they must change. Names that share a number count as one
    /// group.
    fn regrouping(
        &self,
        accounts: &Accounts,
        user: &User,
        primary: u32,
    ) -> Result<Option<Vec<String>>> {
        let named = self.user.groups.as_ref();
        if named.is_none() && primary == user.gid {
            return Ok(None);
        }
        let mut current = accounts.groups_of(user)?;
        let mut wanted = if self.remove_groups && named.is_some() {
            Vec::new()
        } else {
            current.clone()
        };
        for name in named.iter().flat_map(|named| &named.0) {
            wanted.extend(accounts.group(name)?);
        }
        wanted.retain(|group| group.gid != primary);
        let is_wanted = |gid| wanted.iter().any(|group| group.gid == gid);
        current.retain(|it| {
            it.gid != primary && it.gid != user.gid && (it.name != user.name || is_wanted(it.gid))
        });
        let [old, new] = [&current, &wanted].map(|groups| {
            groups
                .iter()
                .map(|group| group.gid)
                .collect::<BTreeSet<_>>()
        });
        let names: BTreeSet<_> = wanted.into_iter().map(|group| group.name).collect();
        Ok((old != new).then(|| names.into_iter().collect()))
    }

    /// What is not yet as it should be, under the names that Salt's dry run prints.
    fn differences(&self, host: &Host, user: &User) -> Result<Map> {
        let (accounts, wanted) = (host.accounts(&self.place), &self.user);
        let mut found = Map::new();
        let mut note =
            |key: &str, value: Option<Value>| value.map(|value| found.insert(key, value));
        let other = |wanted: &Option<String>, have: &str| {
            wanted
                .as_ref()
                .filter(|it| !it.is_empty() && *it != have)
                .map(Value::from)
        };
        note(
            "uid",
            wanted
                .uid
                .filter(|uid| *uid != user.uid && *uid != 0)
                .map(Value::from),
        );
        let primary = self.primary(&accounts)?;
        let gid = primary.as_ref().map_or(Ok(Some(user.gid)), |group| {
            accounts.gid_of(&group.to_string())
        })?;
        note("gid", primary.filter(|_| gid != Some(user.gid)));
        note(
            "groups",
            self.regrouping(&accounts, user, gid.unwrap_or(user.gid))?
                .map(Value::from),
        );
        note("home", other(&wanted.home, &user.home));
        let home = wanted
            .home
            .as_ref()
            .filter(|home| !home.is_empty())
            .unwrap_or(&user.home);
        note(
            "homeDoesNotExist",
            (wanted.createhome && home != NO_HOME && !host.is_folder(home)).then(|| home.into()),
        );
        note("shell", other(&wanted.shell, &user.shell));
        if let Some(shadow) = self.shadow(&accounts, user)? {
            let kept = !self.enforce_password && shadow.hash != "!";
            // A lock that the state asks for is not a changed password.
            let same = |hash: &str| {
                shadow.hash == hash
                    || self.password_lock == Some(true) && shadow.hash.ends_with(hash)
            };
            note(
                "passwd",
                self.password()
                    .filter(|hash| !kept && !same(hash))
                    .map(|_| REDACTED.into()),
            );
            note(
                "empty_password",
                self.must_empty(&shadow).then_some(true.into()),
            );
            for place in [0, 1, 2, 4, 3, 5] {
                note(
                    AGES[place],
                    self.ages()[place]
                        .filter(|days| *days != shadow.ages[place])
                        .map(Value::from),
                );
            }
            note("password_lock", self.lock_change(&shadow).map(Value::from));
            note(
                "loginclass",
                shadow
                    .class
                    .and_then(|class| other(&wanted.loginclass, &class)),
            );
        }
        for ((key, wanted), have) in GECOS
            .into_iter()
            .zip(wanted.gecos())
            .zip(gecos_parts(&user.gecos))
        {
            note(
                key,
                wanted.filter(|wanted| *wanted != have).map(Value::from),
            );
        }
        Ok(found)
    }

    fn snapshot(&self, host: &Host) -> Result<(Map, Map)> {
        let (accounts, name) = (host.accounts(&self.place), &self.user.name);
        let shadow = self
            .minds_shadow()
            .then(|| accounts.shadow(name))
            .transpose()?
            .flatten();
        let mut info = accounts.describe(&accounts.existing_user(name)?)?;
        info.insert(
            "loginclass",
            shadow.as_ref().and_then(|shadow| shadow.class.clone()),
        );
        Ok((
            info,
            shadow
                .map(|shadow| shadow.describe(name))
                .unwrap_or_default(),
        ))
    }

    fn correct(&self, live: &Live, user: &User, differences: &Map) -> Result<()> {
        let accounts = live.accounts(&self.place);
        let edit = |edit| accounts.edit(live, &user.name, edit);
        for (key, value) in differences {
            let (key, text) = (key.to_string(), value.to_string());
            match key.as_str() {
                "uid" => edit(Edit::Uid(text.parse()?))?,
                "gid" => edit(Edit::Gid(
                    accounts
                        .gid_of(&text)?
                        .with_context(|| format!("Group '{text}' does not exist"))?,
                ))?,
                "groups" => edit(Edit::Groups(Vec::from_value(value.clone())?))?,
                "home" => edit(Edit::Home(text, self.persist_home))?,
                "homeDoesNotExist" if !live.is_folder(&text) => {
                    let User { uid, gid, .. } = accounts.existing_user(&user.name)?;
                    live.create_parents(&text, Attributes::mode(0o755))?;
                    live.create_folders(
                        &text,
                        Attributes {
                            uid: Some(uid),
                            gid: Some(gid),
                            mode: Some(0o755),
                        },
                    )?;
                }
                "shell" => edit(Edit::Shell(text))?,
                "passwd" => edit(Edit::Password(self.password().cloned().unwrap_or_default()))?,
                "empty_password" => edit(Edit::Password(String::new()))?,
                "loginclass" => edit(Edit::Class(text))?,
                _ => {}
            }
        }
        if GECOS.iter().any(|key| differences.contains_key(key)) {
            edit(Edit::Gecos(merge_gecos(&user.gecos, self.user.gecos())))?;
        }
        self.settle_ages_and_lock(live, self.ages())
    }

    /// These come last, since setting a password changes both.
    fn settle_ages_and_lock(&self, live: &Live, ages: [Option<i64>; 6]) -> Result<()> {
        let (accounts, name) = (live.accounts(&self.place), &self.user.name);
        let Some(shadow) = self.shadow(&accounts, &accounts.existing_user(name)?)? else {
            return Ok(());
        };
        for (place, days) in ages.into_iter().enumerate() {
            if let Some(days) = days.filter(|days| *days != shadow.ages[place]) {
                accounts.edit(live, name, Edit::Age(place, days))?;
            }
        }
        self.lock_change(&shadow)
            .map_or(Ok(()), |locked| accounts.set_locked(live, name, locked))
    }

    fn update(&self, live: &Live, user: &User, differences: &Map) -> Result<Outcome> {
        let (info, shadow) = self.snapshot(live)?;
        let corrected = self.correct(live, user, differences);
        let (new_info, new_shadow) = self.snapshot(live)?;
        for (old, new) in [(info, new_info), (shadow, new_shadow)] {
            for (key, value) in new
                .into_iter()
                .filter(|(key, value)| (*old).get(key) != Some(value))
            {
                live.record(
                    key.clone(),
                    if key == *"passwd" {
                        REDACTED.into()
                    } else {
                        value
                    },
                );
            }
        }
        corrected?;
        let left =
            self.differences(live, &live.accounts(&self.place).existing_user(&user.name)?)?;
        ensure!(
            left.is_empty(),
            "These values could not be changed: {}",
            Value::from(left)
        );
        Ok(Outcome::ok(match live.recorded().is_empty() {
            true => format!("User {} is present and up to date", user.name),
            false => format!("Updated user {}", user.name),
        }))
    }

    fn create(&self, live: &Live) -> Result<Outcome> {
        let (accounts, name) = (live.accounts(&self.place), &self.user.name);
        accounts
            .add_user(live, &self.user)
            .with_context(|| format!("Failed to create new user {name}"))?;
        accounts
            .describe(&accounts.existing_user(name)?)?
            .into_iter()
            .for_each(|(key, value)| live.record(key, value));
        if !self.user.createhome {
            live.record("home", "");
        }
        if self.password().is_some() || self.empty_password && !self.is_torn() {
            let set = accounts.edit(
                live,
                name,
                Edit::Password(self.password().cloned().unwrap_or_default()),
            );
            set.with_context(|| {
                format!("User {name} created but failed to set password to {REDACTED}")
            })?;
            live.record("password", if self.empty_password { "" } else { REDACTED });
        }
        // As in Salt, a period of 0 days leaves a new account at the system's default. The first is
        // a date.
        let mut ages = self.ages();
        ages[1..]
            .iter_mut()
            .for_each(|days| *days = days.filter(|days| *days != 0));
        self.settle_ages_and_lock(live, ages)?;
        for (key, days) in AGES.into_iter().zip(ages) {
            days.into_iter().for_each(|days| live.record(key, days));
        }
        Ok(Outcome::ok(format!("New user {name} created")))
    }
}

fn refuse_renumbering(wanted: &Present, user: &User, differences: &Map) -> Result<()> {
    let mut refusals = String::new();
    for (id, old, allowed) in [
        ("uid", user.uid, wanted.allow_uid_change),
        ("gid", user.gid, wanted.allow_gid_change),
    ] {
        if let Some(new) = differences.get(id).filter(|_| !allowed) {
            refusals += &format!(
                "\n- Changing {id} ({old} -> {new}) not permitted, set allow_{id}_change to \
                 True to force this change. Note that this will not change file ownership."
            );
        }
    }
    ensure!(
        refusals.is_empty(),
        "Encountered error checking for needed changes. Additional info follows:\n{refusals}"
    );
    Ok(())
}

fn present(mut wanted: Present, host: &Host) -> Result<Plan> {
    let (place, name) = (wanted.place.clone(), wanted.user.name.clone());
    let accounts = host.accounts(&place);
    if let Some(part) = wanted.user.gecos()[..3]
        .iter()
        .flatten()
        .find(|part| part.contains(','))
    {
        bail!("Unsupported char ',' in {part}");
    }
    if let Some(password) = wanted.password().filter(|_| wanted.hash_password) {
        let existing = accounts
            .shadow(&name)?
            .map(|shadow: Shadow| shadow.hash)
            .unwrap_or_default();
        wanted.password = Some(hash_like(host, password, &existing)?);
    }
    if wanted.is_torn() {
        let advice =
            "has both `password` and `empty_password`, so the password is not set; give only one";
        host.log(crate::wire::Level::Warning, format!("user {name} {advice}"));
    }
    let mut missing = Vec::new();
    for group in wanted.user.groups.iter().flat_map(|named| &named.0) {
        missing.extend(accounts.group(group)?.is_none().then_some(group.as_str()));
    }
    let missing = missing.join(",");
    for group in &wanted.optional_groups {
        if accounts.group(group)?.is_some() {
            wanted
                .user
                .groups
                .get_or_insert_default()
                .0
                .push(group.clone());
        }
    }
    let pending = |text: String| {
        if missing.is_empty() {
            String::new()
        } else {
            text
        }
    };
    let (predicted, existing) = match accounts.user(&name)? {
        None => (
            Outcome::pending(format!(
                "User {name} set to be added{}",
                pending(format!(" (pending groups: {missing})"))
            )),
            None,
        ),
        Some(user) => {
            let differences = wanted.differences(host, &user)?;
            refuse_renumbering(&wanted, &user, &differences)?;
            let listed: String = differences
                .iter()
                .map(|(key, value)| format!("{key}: {value}\n"))
                .collect();
            let listed = listed + &pending(format!("groups (pending creation): {missing}\n"));
            if listed.is_empty() {
                return Ok(Plan::already_right(format!(
                    "User {name} is present and up to date"
                )));
            }
            (
                Outcome::pending(format!(
                    "The following user attributes are set to be changed:\n{listed}"
                )),
                Some((user, differences)),
            )
        }
    };
    Ok(Plan::predict(predicted, move |live| {
        ensure!(
            missing.is_empty(),
            "The following group(s) are not present: {missing}"
        );
        match existing {
            Some((user, differences)) => wanted.update(live, &user, &differences),
            None => wanted.create(live),
        }
    }))
}

fn absent(
    Absent {
        name,
        purge,
        force,
        place,
    }: Absent,
    host: &Host,
) -> Result<Plan> {
    let Some(user) = host.accounts(&place).user(&name)? else {
        return Ok(Plan::already_right(format!("User {name} is not present")));
    };
    Ok(Plan::change(
        format!("User {name} set for removal"),
        Map::new(),
        move |live| {
            let accounts = live.accounts(&place);
            let groups = accounts.group_names(&user)?;
            accounts
                .delete_user(live, &name, purge, force)
                .with_context(|| format!("Failed to remove user {name}"))?;
            for group in groups {
                if accounts.group(&group)?.is_none() {
                    live.record(format!("{group} group"), "removed");
                }
            }
            live.record(&name, "removed");
            Ok(Outcome::ok(format!("Removed user {name}")))
        },
    ))
}

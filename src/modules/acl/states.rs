use super::listing::{FileAcl, Perms, Subject, letters_of};
use super::{Edit, Names, edit, is_usable, read};
use crate::runtime::prelude::*;

arguments! {
    pub struct Target {
        /// The file or folder.
        name: AbsPath,
        /// `user`, `group`, `mask` or `other`; with `default:` before it, for new files in a
        /// folder.
        acl_type: String,
        /// The user or group; empty for the file's own.
        acl_name: String = "",
        /// Take in all that is below the folder.
        recurse: bool,
    }
}

state! {
    /// Make sure that an ACL has an entry, and that the mask leaves it these rights.
    #[needs(is_usable)]
    "acl.present" => present(Present {
        target: Target,
        /// Letters of `rwxX-`, or an octal digit.
        perms: Perms,
        /// When the entry has to be set, remove all other named entries, and the defaults.
        force: bool,
    }),
    /// Make sure that an ACL has no entry for a user or group.
    #[needs(is_usable)]
    "acl.absent" => absent(Absent {
        target: Target,
        /// An entry is removed whole, as in Salt.
        _perms: Needless,
    }),
}

const ALREADY_RIGHT: &str = "Permissions are in the desired state";

impl Target {
    /// The entry that is meant, and the ACLs that it is about.
    fn look(&self, host: &Host) -> Result<(Subject, Vec<FileAcl>)> {
        let subject = Subject::new(&self.acl_type, &self.acl_name)?;
        ensure!(
            host.exists(&self.name),
            "{} does not exist",
            self.name.display()
        );
        let names = if subject.is_numeric() {
            Names::Numbers
        } else {
            Names::Words
        };
        Ok((subject, read(host, &self.name, self.recurse, names)?))
    }

    fn shown_with(&self, perms: &str) -> Map {
        map! {"acl_name" => &self.acl_name, "acl_type" => &self.acl_type, "perms" => perms}
    }
}

fn present(
    Present {
        target,
        perms,
        force,
    }: Present,
    host: &Host,
) -> Result<Plan> {
    let (subject, files) = target.look(host)?;
    ensure!(
        !subject.is_default || host.is_folder(&target.name),
        "only a folder can have a default ACL, and {} is none",
        target.name.display()
    );
    let is_right = |file: &FileAcl| {
        let is_folder = host.is_folder(&file.path);
        match file.rights_of(&subject) {
            Some(bits) => perms.are_met_by(bits, is_folder),
            None => subject.is_default && !is_folder,
        }
    };
    let top = files.first().context("getfacl printed nothing")?;
    if files.iter().all(is_right) {
        return Ok(Plan::already_right(ALREADY_RIGHT));
    }

    let (who, new) = (target.acl_name.clone(), perms.text);
    let mut changes = map! {"new" => target.shown_with(&new)};
    let (predicted, done) = match top.rights_of(&subject).map(letters_of) {
        Some(old) => {
            changes.insert("old", target.shown_with(&old));
            let predicted =
                format!("Updated permissions will be applied for {who}: {old} -> {new}");
            (predicted, format!("Updated permissions for {who}"))
        }
        None => {
            let predicted = format!("New permissions will be applied for {who}: {new}");
            (predicted, format!("Applied new permissions for {who}"))
        }
    };
    Ok(Plan::change(predicted, changes.clone(), move |live| {
        let wanted = if force {
            Edit::SetAlone(&subject, &new)
        } else {
            Edit::Set(&subject, &new)
        };
        edit(live, &target.name, target.recurse, wanted)
            .with_context(|| format!("Error updating permissions for {who}"))?;
        Ok(Outcome::ok(done).with_changes(changes))
    }))
}

fn absent(Absent { target, .. }: Absent, host: &Host) -> Result<Plan> {
    let (subject, files) = target.look(host)?;
    if !files.iter().any(|file| file.has(&subject)) {
        return Ok(Plan::already_right(ALREADY_RIGHT));
    }
    // Salt reports no changes here.
    let comment = "Removing permissions";
    Ok(Plan::change(comment, Map::new(), move |live| {
        edit(live, &target.name, target.recurse, Edit::Remove(&subject))?;
        Ok(Outcome::ok(comment))
    }))
}

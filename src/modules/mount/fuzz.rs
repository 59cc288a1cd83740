use super::mounts::{Mount, put};
use crate::data::fuzz::Parser;

inventory::submit! {
    Parser {
        name: "fstab",
        seeds: &[
            b"/dev/sdb1|/mnt/a b|ext4|rw,noatime\n# note\nUUID=1 / ext4 defaults 0 1\ntmpfs /mnt/a\\040b tmpfs rw\n",
        ],
        check,
    }
}

/// The first line gives the entry to add, and the rest the file.
fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let [device, name, fstype, opts] = first.split('|').collect::<Vec<_>>()[..] else {
        return;
    };
    let entry = Mount {
        device: device.into(),
        name: name.into(),
        fstype: fstype.into(),
        opts: opts.split(',').map(String::from).collect(),
        dump: "0".into(),
        pass_num: "0".into(),
    };
    let (before, auto) = (rest.lines().map(String::from), ["auto".to_owned()]);
    if let Ok((_, after)) = put(before.clone().collect(), &entry, &auto) {
        assert!(before.zip(&after).filter(|(old, new)| old != *new).count() <= 1);
        let saved = after.join("\n").lines().map(String::from).collect();
        assert_eq!(put(saved, &entry, &auto).unwrap().0, "present");
    }
}

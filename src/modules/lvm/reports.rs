//! What `pvdisplay -c` and its kin say, under Salt's names for the columns.

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

pub const GROUP: &str = "Volume Group Name";

pub struct Report {
    program: &'static str,
    /// With colons between them, as the values have.
    columns: &'static str,
}

pub const PHYSICAL: Report = Report {
    program: "pvdisplay",
    columns: "Physical Volume Device:Volume Group Name:Physical Volume Size (kB):\
        Internal Physical Volume Number:Physical Volume Status:Physical Volume (not) Allocatable:\
        Current Logical Volumes Here:Physical Extent Size (kB):Total Physical Extents:\
        Free Physical Extents:Allocated Physical Extents",
};

pub const GROUPS: Report = Report {
    program: "vgdisplay",
    columns: "Volume Group Name:Volume Group Access:Volume Group Status:\
        Internal Volume Group Number:Maximum Logical Volumes:Current Logical Volumes:\
        Open Logical Volumes:Maximum Logical Volume Size:Maximum Physical Volumes:\
        Current Physical Volumes:Actual Physical Volumes:Volume Group Size (kB):\
        Physical Extent Size (kB):Total Physical Extents:Allocated Physical Extents:\
        Free Physical Extents:UUID",
};

pub const LOGICAL: Report = Report {
    program: "lvdisplay",
    columns: "Logical Volume Name:Volume Group Name:Logical Volume Access:Logical Volume Status:\
        Internal Logical Volume Number:Open Logical Volumes:Logical Volume Size:\
        Current Logical Extents Associated:Allocated Logical Extents:Allocation Policy:\
        Read Ahead Sectors:Major Device Number:Minor Device Number",
};

impl Report {
    /// By the first column. LVM has one status for a name that it lacks and for any other failure,
    /// so what must know the difference reads them all.
    pub fn all(&self, host: &Host) -> Result<Map> {
        Ok(self.rows(&host.ask(Query::new(self.program).arg("-c"))?))
    }

    /// All of them, if `name` is empty.
    pub fn of(&self, name: &str, host: &Host) -> Result<Map> {
        if name.is_empty() {
            return self.all(host);
        }
        let query = Query::new(self.program).args(["-c", plain_name(name)?]);
        Ok(self.rows(&host.look_up(query, &[5])?))
    }

    fn rows(&self, listing: &str) -> Map {
        let mut rows = Map::new();
        for line in listing.lines().map(str::trim) {
            let row: Map = self.columns.split(':').zip(line.split(':')).collect();
            if row.len() == self.columns.split(':').count() {
                rows.insert(line.split(':').next(), row);
            }
        }
        rows
    }
}

/// The group of a physical volume, by whatever link it is named. Empty if it has none.
pub fn group_of(device: &str, host: &Host) -> Result<Option<String>> {
    let real = host.real_path(device);
    let mut rows = PHYSICAL.all(host)?.into_iter();
    let row = rows.find(|(name, _)| host.real_path(name.to_string()) == real);
    let group = row.and_then(|(_, row)| row.get(GROUP).map(Value::to_string));
    Ok(group.map(|group| {
        if group.starts_with('#') {
            String::new()
        } else {
            group
        }
    }))
}

/// A thin pool has no device, and some versions list it by its name alone.
pub fn logical_volume(group: &str, name: &str, host: &Host) -> Result<Option<Value>> {
    let mut rows = LOGICAL.all(host)?.into_iter();
    let found = rows.find(|(path, row)| {
        path.to_string().rsplit('/').next() == Some(name)
            && row.get(GROUP).is_some_and(|own| own == group)
    });
    Ok(found.map(|(_, row)| row))
}

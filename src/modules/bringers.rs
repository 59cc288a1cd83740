//! The modules whose states bring more than they name, for a dry run to allow for.

use crate::runtime::engine::foresight::{Bringers, Reach};

inventory::submit! {
    Bringers(Reach::Software, &[
        "gem", "mysql_database", "mysql_user", "npm", "pip", "pkg", "postgres_cluster",
        "postgres_database", "postgres_group", "postgres_initdb", "postgres_schema",
        "postgres_tablespace", "postgres_user", "service", "virtualenv",
    ])
}

inventory::submit! { Bringers(Reach::Anything, &["cmd", "module"]) }

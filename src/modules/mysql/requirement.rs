//! What an account's connections must have of TLS.

use super::client::literal;
use crate::runtime::prelude::*;

/// The columns of `mysql.user` that hold it.
pub const COLUMNS: &str = "ssl_type, ssl_cipher, x509_issuer, x509_subject";
const DETAILS: [&str; 3] = ["CIPHER", "ISSUER", "SUBJECT"];

pub struct Requirement {
    /// What follows `REQUIRE`.
    pub clause: String,
    /// What `COLUMNS` then hold.
    pub stored: Vec<String>,
}

impl Requirement {
    /// Of several, the server takes only the strictest kind, which includes the others.
    pub fn of(ssl_option: &Map) -> Result<Option<Requirement>> {
        let mut given = Map::new();
        for (key, value) in ssl_option.iter() {
            let key = key.to_string().to_uppercase();
            let is_known = DETAILS.contains(&key.as_str()) || key == "SSL" || key == "X509";
            ensure!(is_known, "Invalid SSL option : '{key}'");
            if value.as_flag().unwrap_or(true) {
                given.insert(key, value.to_string());
            }
        }
        let detail = |key: &&str| Some(format!("{key} {}", literal(given.get_str(key)?)));
        let details: Vec<_> = DETAILS.iter().filter_map(detail).collect();
        let (clause, kind) = match () {
            () if !details.is_empty() => (details.join(" AND "), "SPECIFIED"),
            () if given.contains_key("X509") => ("X509".to_owned(), "X509"),
            () if given.contains_key("SSL") => ("SSL".to_owned(), "ANY"),
            () => return Ok(None),
        };
        let values = DETAILS.map(|key| given.get_str(key).unwrap_or_default());
        let stored = [kind].into_iter().chain(values).map(String::from).collect();
        Ok(Some(Requirement { clause, stored }))
    }
}

//! Which keys and arguments name a secret.

/// A word that ends in one of these: `password`, `dbpassword`, `authtoken`.
const ENDINGS: [&str; 14] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "privkey",
    "privatekey",
    "secretkey",
    "accesskey",
    "authkey",
    "rootpw",
    "bindpw",
];
const WORDS: [&str; 6] = ["pass", "pw", "pwd", "psk", "creds", "masterauth"];
/// Any other word that ends in `pass` is a password: `dbpass`, `requirepass`.
const OTHER_PASSES: [&str; 6] = [
    "pass",
    "askpass",
    "bypass",
    "compass",
    "overpass",
    "proxypass",
];
/// What makes a `key` a secret one. Most are public, or keys of a dict.
const KINDS_OF_KEY: [&str; 16] = [
    "access",
    "api",
    "app",
    "auth",
    "encrypt",
    "encryption",
    "hmac",
    "licence",
    "license",
    "master",
    "preshared",
    "priv",
    "private",
    "shared",
    "signing",
    "tsig",
];
/// nginx's `proxy_pass` and its kin, and fstab's `pass_num`.
const NO_PASSWORDS: [&str; 7] = [
    "proxy",
    "fastcgi",
    "uwsgi",
    "scgi",
    "grpc",
    "memcached",
    "num",
];
/// A name that ends so is about a secret, and does not hold it: `password_file`,
/// `PasswordAuthentication`.
const PROPERTIES: [&str; 30] = [
    "age",
    "algorithm",
    "auth",
    "authentication",
    "column",
    "days",
    "dir",
    "enabled",
    "encryption",
    "endpoint",
    "expire",
    "expiry",
    "file",
    "format",
    "header",
    "length",
    "lifetime",
    "lock",
    "method",
    "mode",
    "name",
    "path",
    "pillar",
    "policy",
    "scheme",
    "source",
    "timeout",
    "ttl",
    "type",
    "url",
];

pub fn names_a_secret(name: &str) -> bool {
    let words = words(name);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let is_secret_word = |word: &String| {
        let singular = word.strip_suffix('s').unwrap_or(word);
        ENDINGS.iter().any(|ending| singular.ends_with(ending))
            || word.ends_with("pass") && !OTHER_PASSES.contains(&word.as_str())
    };
    let is_secret_key =
        |pair: &[String]| KINDS_OF_KEY.contains(&&*pair[0]) && ["key", "keys"].contains(&&*pair[1]);
    // A state's ID or a path, such as `/etc/passwd`, nginx's `server_tokens`, the shell's folder,
    // and SSH's public keys.
    let only_resembles = name.contains('/')
        || ["server_tokens", "PWD"].contains(&name)
        || words.concat().ends_with("authkeys");
    let is_property = words
        .last()
        .is_some_and(|last| PROPERTIES.contains(&last.as_str()));
    !only_resembles
        && !is_property
        && (words.iter().any(is_secret_word)
            || words.windows(2).any(is_secret_key)
            || has(&WORDS) && !has(&NO_PASSWORDS))
}

/// In lower case, split at anything but a letter and where `camelCase` rises.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() {
            letter.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_secrets_are_known_however_they_are_spelt() {
        let names = "password DB_PASSWORD2 dbpassword connection_pass mysql.pass apiKey api-key \
             secret_key_base passwords secrets aws_secret_access_key GitHubToken password_hash \
             priv_passwd rootpw bind_pw MYSQL_PWD smtppass auth_key";
        assert_eq!(names.split(' ').find(|name| !names_a_secret(name)), None);
    }

    #[test]
    fn names_that_are_only_about_secrets_are_not() {
        let names = "key ssh_keys key_url public_key proxy_pass pass_num password_file \
             PasswordAuthentication password_lock token_url bypass passenger /etc/passwd \
             server_tokens secretary user PWD ssh_auth_keys ProxyPass";
        assert_eq!(names.split(' ').find(|name| names_a_secret(name)), None);
    }
}

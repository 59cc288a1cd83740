//! Web addresses with `USER:PASSWORD@` or `TOKEN@` in them, which must stay off command lines.

/// An address taken apart. The user and the password are no longer percent-encoded.
#[derive(Debug, PartialEq)]
pub struct LoginUrl {
    pub user: String,
    pub password: Option<String>,
    /// `SCHEME://HOST[:PORT]`.
    pub server: String,
    /// The whole address without the login.
    pub address: String,
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((hex::decode(digits).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.extend(byte.into_iter().chain(rest.bytes())),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

impl LoginUrl {
    /// `None` if the address holds no secret. Over HTTP, a name alone may be a token.
    pub fn parse(url: &str) -> Option<LoginUrl> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = authority.rsplit_once('@')?;
        let (user, password) = match login.split_once(':') {
            Some((user, password)) => (user, Some(password)),
            None if matches!(scheme.rsplit('+').next(), Some("http" | "https")) => (login, None),
            None => return None,
        };
        let server = format!("{scheme}://{host}");
        let address = format!("{server}{path}");
        Some(LoginUrl {
            user: percent_decoded(user),
            password: password.map(percent_decoded),
            server,
            address,
        })
    }
}

pub fn has_password(url: &str) -> bool {
    LoginUrl::parse(url).is_some()
}

pub fn without_password(url: &str) -> String {
    LoginUrl::parse(url).map_or_else(|| url.to_owned(), |login| login.address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_encoded_password_comes_back_and_leaves_the_address() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..200 {
            let password: String = (0..6)
                .map(|_| random.choice(['a', '@', ':', '/', '%', 'é', ' ']).unwrap())
                .collect();
            let encoded: String = password
                .bytes()
                .map(|byte| format!("%{byte:02X}"))
                .collect();
            let login =
                LoginUrl::parse(&format!("https://me:{encoded}@example.org:8/a@b")).unwrap();
            assert_eq!((&*login.user, login.password), ("me", Some(password)));
            assert_eq!(
                (&*login.server, &*login.address),
                ("https://example.org:8", "https://example.org:8/a@b")
            );
        }
    }

    #[test]
    fn a_token_leaves_a_web_address() {
        assert_eq!(
            without_password("https://t0ken@example.org/x"),
            "https://example.org/x"
        );
        assert!(has_password("git+https://t0ken@example.org/x@v1"));
    }

    #[test]
    fn a_user_alone_is_no_password() {
        for url in [
            "ssh://git@example.org:22/x",
            "git@example.org:x",
            "https://example.org/a:b@c",
            "/srv/a:b@c",
        ] {
            assert_eq!(without_password(url), url);
        }
    }
}

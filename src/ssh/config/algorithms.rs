//! Which algorithms to offer, and in which order.

use russh::keys::{Algorithm, EcdsaCurve, HashAlg};
use russh::{Preferred, cipher, kex, mac};

use super::{Settings, matches_list};

impl Settings {
    /// `known` are the types of the keys that known_hosts has for the host: it must be asked for
    /// one of those.
    pub fn algorithms(&self, known: &[Algorithm], trusts_authority: bool) -> Preferred {
        let defaults = Preferred::DEFAULT;

        let mut exchanges = defaults.kex.to_vec();
        // Extensions are announced among the key exchanges, and must outlast the user's own list.
        let is_extension = |name: &mut kex::Name| {
            name.as_ref().starts_with("ext-") || name.as_ref().starts_with("kex-")
        };
        let extensions: Vec<_> = exchanges.extract_if(.., is_extension).collect();
        // It costs each end a tenth of a second, so it is for servers that offer nothing else.
        let slow: Vec<_> = exchanges
            .extract_if(.., |name| name.as_ref().starts_with("sntrup"))
            .collect();
        exchanges.extend([
            kex::ECDH_SHA2_NISTP256,
            kex::ECDH_SHA2_NISTP384,
            kex::ECDH_SHA2_NISTP521,
        ]);
        exchanges.extend(slow);
        exchanges.extend([kex::DH_G16_SHA512, kex::DH_G18_SHA512]);
        let mut exchanges = self.choose(
            "kexalgorithms",
            exchanges,
            [kex::DH_G14_SHA1, kex::DH_GEX_SHA1, kex::DH_G1_SHA1],
        );
        exchanges.extend(extensions);

        // Nearly every processor has instructions for AES, which makes it the fastest.
        let ciphers = [&[cipher::AES_128_GCM], &*defaults.cipher].concat();
        let old_ciphers = [
            cipher::AES_128_CBC,
            cipher::AES_192_CBC,
            cipher::AES_256_CBC,
        ];
        let macs = [&*defaults.mac, &[mac::HMAC_SHA1_ETM, mac::HMAC_SHA1]].concat();

        let mut keys = vec![Algorithm::Ed25519];
        let curves = [
            EcdsaCurve::NistP256,
            EcdsaCurve::NistP384,
            EcdsaCurve::NistP521,
        ];
        keys.extend(curves.map(|curve| Algorithm::Ecdsa { curve }));
        keys.extend(
            [HashAlg::Sha512, HashAlg::Sha256].map(|hash| Algorithm::Rsa { hash: Some(hash) }),
        );
        let certificates = if trusts_authority {
            keys.clone()
        } else {
            Vec::new()
        };
        let mut keys = self.choose("hostkeyalgorithms", keys, [Algorithm::Rsa { hash: None }]);
        let is_rsa = |key: &Algorithm| matches!(key, Algorithm::Rsa { .. });
        keys.sort_by_key(|key| {
            !known
                .iter()
                .any(|known| known == key || is_rsa(known) && is_rsa(key))
        });

        Preferred {
            kex: exchanges.into(),
            key: keys.into(),
            host_key_certificates: certificates.into(),
            cipher: self.choose("ciphers", ciphers, old_ciphers).into(),
            mac: self.choose("macs", macs, []).into(),
            ..defaults
        }
    }

    /// Applies a list that replaces the defaults, or with `+`, `^` or `-` appends, prepends or
    /// removes.
    fn choose<T: AsRef<str> + Clone>(
        &self,
        keyword: &str,
        mut defaults: Vec<T>,
        on_request: impl IntoIterator<Item = T>,
    ) -> Vec<T> {
        let Some(list) = self.text(keyword) else {
            return defaults;
        };
        let patterns = || list.trim_start_matches(['+', '-', '^']).split(',');
        let supported: Vec<T> = defaults.iter().cloned().chain(on_request).collect();
        let named = patterns().flat_map(|pattern| {
            supported
                .iter()
                .filter(move |name| matches_list([pattern].into_iter(), name.as_ref()))
                .cloned()
        });
        match list.chars().next() {
            Some('+') => defaults.extend(named),
            Some('^') => defaults = named.chain(defaults).collect(),
            Some('-') => defaults.retain(|name| !matches_list(patterns(), name.as_ref())),
            _ => defaults = named.collect(),
        }
        defaults
    }
}

//! Ports as sets of numbers. firewalld turns names into numbers, joins ranges that overlap and
//! cuts one to remove a part, so their text says little.

use anyhow::{Context, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Ports {
    first: u32,
    last: u32,
    protocol: String,
}

fn number(word: &str, services: &str) -> Option<u32> {
    let by_name = |line: &str| {
        let words: Vec<_> = line.split('#').next()?.split_whitespace().collect();
        let (port, _) = words.get(1)?.split_once('/')?;
        words.contains(&word).then(|| port.parse().ok())?
    };
    let port: Option<u16> = word.trim().parse().ok();
    port.or_else(|| services.lines().find_map(by_name))
        .map(u32::from)
}

impl Ports {
    /// Reads `80/tcp`, `http/tcp` or `6000-6010/udp`. `services` is the text of `/etc/services`.
    pub fn parse(text: &str, services: &str) -> Result<Ports> {
        let read = || {
            let (range, protocol) = text.split_once('/')?;
            let ends = |(at, _): (usize, &str)| {
                number(&range[..at], services).zip(number(&range[at + 1..], services))
            };
            let single = number(range, services).map(|port| (port, port));
            let (a, b) = single.or_else(|| range.match_indices('-').find_map(ends))?;
            Some(Ports {
                first: a.min(b),
                last: a.max(b),
                protocol: protocol.to_owned(),
            })
        };
        read().with_context(|| format!("'{text}' is not a port; write PORT[-PORT]/PROTOCOL"))
    }

    pub fn range(&self) -> String {
        match self.first == self.last {
            true => self.first.to_string(),
            false => format!("{}-{}", self.first, self.last),
        }
    }

    pub fn spelt(&self) -> String {
        format!("{}/{}", self.range(), self.protocol)
    }

    /// The stretches of this that none of `others` has.
    pub fn without(&self, others: &[Ports]) -> Vec<Ports> {
        let mut others: Vec<_> = (others.iter())
            .filter(|other| other.protocol == self.protocol && other.first <= self.last)
            .map(|other| (other.first, other.last))
            .collect();
        others.sort_unstable();
        let (mut left, mut first) = (Vec::new(), self.first);
        for (start, end) in others.into_iter().chain([(self.last + 1, self.last)]) {
            if start > first {
                left.push(Ports {
                    first,
                    last: start - 1,
                    protocol: self.protocol.clone(),
                });
            }
            first = first.max(end + 1);
        }
        left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_ranges_become_numbers() {
        let services = "ftp-data 20/tcp\nssh 22/tcp # shell\nhttp 80/tcp www\n";
        let spelt = |text| Ports::parse(text, services).map(|ports| ports.spelt()).ok();
        assert_eq!(spelt("www/tcp").unwrap(), "80/tcp");
        assert_eq!(spelt("ftp-data-ssh/udp").unwrap(), "20-22/udp");
        assert_eq!(spelt("090-80/tcp").unwrap(), "80-90/tcp");
        assert_eq!(
            ["shell/tcp", "80", "70000/tcp"].map(spelt),
            [None, None, None]
        );
    }

    #[test]
    fn what_is_left_is_just_what_no_other_range_has() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut draw = || {
            let protocol = random.choice(["tcp", "tcp", "udp"]).unwrap();
            Ports::parse(
                &format!("{}-{}/{protocol}", random.u8(..20), random.u8(..20)),
                "",
            )
            .unwrap()
        };
        for _ in 0..500 {
            let (whole, others) = (draw(), [draw(), draw(), draw()]);
            let left = whole.without(&others);
            for port in 0..21 {
                let has = |it: &Ports| {
                    it.protocol == whole.protocol && (it.first..=it.last).contains(&port)
                };
                assert_eq!(left.iter().any(has), has(&whole) && !others.iter().any(has));
            }
        }
    }
}

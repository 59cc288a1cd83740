//! Spreading many small tasks over the processor's cores.

use anyhow::{Context, Result};

/// So many are not worth a thread.
pub const FEW: usize = 500;

pub fn count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Keeps the order. Each thread stops at its first error.
pub fn map<T: Sync, U: Send>(items: &[T], task: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    let map_all = |share: &[T]| share.iter().map(&task).collect::<Result<Vec<U>>>();
    if items.len() <= FEW {
        return map_all(items);
    }
    std::thread::scope(|threads| {
        let start = |share| {
            let worker = std::thread::Builder::new().spawn_scoped(threads, move || map_all(share));
            (share, worker)
        };
        let shares = items.chunks(items.len().div_ceil(count()).max(FEW));
        let mut all = Vec::new();
        for (share, worker) in Vec::from_iter(shares.map(start)) {
            all.extend(match worker {
                Ok(worker) => worker.join().ok().context("a thread failed")??,
                Err(_) => map_all(share)?,
            });
        }
        Ok(all)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_and_an_error_come_through() {
        let items = Vec::from_iter(0..5 * FEW);
        assert_eq!(map(&items, |it| Ok(*it)).unwrap(), items);
        assert!(map(&items, |it| (*it != 4 * FEW).then_some(()).context("no")).is_err());
    }
}

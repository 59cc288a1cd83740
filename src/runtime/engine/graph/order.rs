//! Puts the steps in the order in which Salt would run them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Dependant, Graph, KINDS, Role};
use crate::data::Value;
use crate::wire::Chunk;

/// What `order: last` adds to the largest number in use.
const LAST: f64 = 1_000_000.0;

impl Graph {
    /// Of the steps whose needs are met, the next is the one with the lowest order, where a step
    /// borrows the order of those that need it directly.
    pub(super) fn arrange(&mut self, chunks: &[Chunk]) {
        let written = |chunk: &Chunk| chunk.args.get("order").cloned().unwrap_or_default();
        let numbers = chunks.iter().filter_map(|chunk| written(chunk).as_int());
        let cap = numbers.fold(1, |cap, order| {
            if order >= cap {
                order.saturating_add(100)
            } else {
                cap
            }
        }) as f64;
        let plain: Vec<f64> = (chunks.iter().map(written))
            .map(|order| match order.as_str() {
                Some("first") => 0.0,
                Some("last") => cap + LAST,
                _ => order.as_float().unwrap_or(cap),
            })
            .collect();
        let exact: Vec<f64> = (chunks.iter().zip(&plain))
            .map(|(chunk, order)| order + f64::from(chunk.name_order) / 10_000.0)
            .map(|order| {
                if order < 0.0 {
                    order + cap + LAST
                } else {
                    order
                }
            })
            .collect();
        // For a group: the lowest order among its first dependant, its first two, and so on.
        let lowest_so_far = Vec::from_iter(self.steps.iter().map(|step| {
            let dependants = step.needed_by.iter().filter(|_| step.role == Role::Group);
            Vec::from_iter(dependants.scan(f64::MAX, |lowest, dependant| {
                *lowest = lowest.min(plain[self.steps[dependant.step].chunk]);
                Some(*lowest)
            }))
        }));
        let rank = |index: usize| {
            let step = &self.steps[index];
            let mut first_link = [usize::MAX; KINDS.len()];
            for dependant in step.needed_by.iter().rev() {
                first_link[dependant.kind as usize] = dependant.link;
            }
            // A link counts unless one of a stronger kind was made before it.
            let borrowed = |&Dependant { kind, step, link }: &Dependant| {
                let stronger = first_link[kind as usize + 1..].iter();
                let end = stronger.fold(usize::MAX, |end, link| end.min(*link));
                let other = &self.steps[step];
                if other.role != Role::Group {
                    return (link < end).then(|| plain[other.chunk]);
                }
                let counted = other.needed_by.partition_point(|it| it.link < end);
                lowest_so_far[step][..counted].last().copied()
            };
            let lenders = step.needed_by.iter().filter_map(borrowed);
            let order = lenders.fold(exact[step.chunk], f64::min);
            let chunk = &chunks[step.chunk];
            let label = format!("{}{}{}", chunk.state, chunk.name, chunk.fun);
            Reverse((
                sortable(order),
                sortable(exact[step.chunk]),
                label,
                chunk.tag(),
                index,
            ))
        };
        let mut unmet: Vec<usize> = self.steps.iter().map(|step| step.needs.len()).collect();
        let mut ready: BinaryHeap<_> = (0..unmet.len())
            .filter(|&index| unmet[index] == 0)
            .map(rank)
            .collect();
        let mut sequence = Vec::new();
        while let Some(Reverse((.., index))) = ready.pop() {
            sequence.push(index);
            let mut ended = vec![index];
            while let Some(index) = ended.pop() {
                for &Dependant { step, .. } in &self.steps[index].needed_by {
                    unmet[step] -= 1;
                    match self.steps[step].role {
                        _ if unmet[step] > 0 => {}
                        Role::Group => ended.push(step),
                        _ => ready.push(rank(step)),
                    }
                }
            }
        }
        self.sequence = sequence;
        let as_value = |order: f64| {
            if order.fract() == 0.0 {
                Value::Int(order as i64)
            } else {
                Value::Float(order)
            }
        };
        self.orders = exact.into_iter().map(as_value).collect();
    }
}

/// An integer that sorts as the float does.
fn sortable(number: f64) -> i64 {
    let bits = number.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

//! The queue's decisions: the order of a batch, what to check next, and whom to blame.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::Entry;

/// The entries' places, parents first and otherwise as given. Members of a cycle come last.
pub(super) fn order(entries: &[Entry]) -> Vec<usize> {
    let places: HashMap<&str, usize> =
        entries.iter().enumerate().map(|(at, entry)| (entry.code.as_str(), at)).collect();
    let mut children = vec![Vec::new(); entries.len()];
    let mut parents_left = vec![0_usize; entries.len()];
    for (at, entry) in entries.iter().enumerate() {
        for parent in entry.after.iter().filter_map(|code| places.get(code.as_str())) {
            children[*parent].push(at);
            parents_left[at] += 1;
        }
    }
    let mut free: BinaryHeap<_> =
        (0..entries.len()).filter(|at| parents_left[*at] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(entries.len());
    while let Some(Reverse(at)) = free.pop() {
        order.push(at);
        for child in &children[at] {
            parents_left[*child] -= 1;
            if parents_left[*child] == 0 {
                free.push(Reverse(*child));
            }
        }
    }
    order.extend((0..entries.len()).filter(|at| parents_left[*at] > 0));
    order
}

/// A search for the longest green start of a batch. "Depth" is the number of its merges that a
/// tree holds: 0 is the target alone.
#[derive(Clone, Debug)]
pub(super) struct Search {
    merges: usize,
    /// How often a depth must fail before its last merge is blamed.
    proof: usize,
    green: Option<usize>,
    failures: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next {
    Check(usize),
    AllGreen,
    /// The merge at this depth breaks a tree that passed without it.
    Blame(usize),
    TargetRed,
}

impl Search {
    pub fn new(merges: usize, proof: usize) -> Search {
        Search { merges, proof, green: None, failures: Vec::new() }
    }

    pub fn record(&mut self, depth: usize, passed: bool) {
        if passed {
            self.green = self.green.max(Some(depth));
        } else {
            self.failures.push(depth);
        }
    }

    /// A pass outweighs any failure at or before its depth, so a flaky test blames nobody.
    pub fn next(&self) -> Next {
        let red = self.failures.iter().copied().filter(|depth| Some(*depth) > self.green).min();
        let failures_at = |depth| self.failures.iter().filter(|at| **at == depth).count();
        match (self.green, red) {
            (Some(green), _) if green == self.merges => Next::AllGreen,
            (_, None) => Next::Check(self.merges),
            (None, Some(0)) => Next::TargetRed,
            (None, Some(_)) => Next::Check(0),
            (Some(green), Some(red)) if red - green > 1 => Next::Check(green.midpoint(red)),
            (Some(_), Some(red)) if failures_at(red) < self.proof => Next::Check(red),
            (Some(_), Some(red)) => Next::Blame(red),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ordered(entries: &[(&str, &[&str])]) -> String {
        let entry = |(code, after): &(&str, &[&str])| Entry {
            code: (*code).to_owned(),
            after: after.iter().map(|code| (*code).to_owned()).collect(),
            ..Entry::default()
        };
        let entries: Vec<Entry> = entries.iter().map(entry).collect();
        order(&entries).into_iter().map(|at| entries[at].code.as_str()).collect()
    }

    /// The verdict, and how many checks it took. `passes` is given the depth and the check's number.
    fn search(merges: usize, passes: impl Fn(usize, usize) -> bool) -> (Next, usize) {
        let (mut search, mut checks) = (Search::new(merges, 2), 0);
        while let Next::Check(depth) = search.next() {
            search.record(depth, passes(depth, checks));
            checks += 1;
        }
        (search.next(), checks)
    }

    #[test]
    fn parents_go_first_and_the_rest_keep_their_order() {
        assert_eq!(ordered(&[("a", &["c"]), ("b", &[]), ("c", &["gone"]), ("d", &[])]), "bcad");
        assert_eq!(ordered(&[("a", &["b"]), ("b", &["a"]), ("c", &[])]), "cab");
    }

    #[test]
    fn a_green_batch_costs_one_check_and_a_red_target_two() {
        assert_eq!(search(16, |_, _| true), (Next::AllGreen, 1));
        assert_eq!(search(16, |_, _| false), (Next::TargetRed, 2));
        assert_eq!(search(0, |_, _| false), (Next::TargetRed, 1));
    }

    #[test]
    fn a_batch_that_mends_a_red_target_lands() {
        assert_eq!(search(3, |depth, _| depth >= 2).0, Next::AllGreen);
    }

    #[test]
    fn any_culprit_among_sixteen_is_found_in_seven_checks() {
        for culprit in 1..=16 {
            assert_eq!(search(16, |depth, _| depth < culprit), (Next::Blame(culprit), 7));
        }
    }

    #[test]
    fn one_false_failure_never_blames_the_innocent() {
        for (culprit, flake) in (1..=17).flat_map(|at| (0..8).map(move |flake| (at, flake))) {
            let (verdict, _) = search(16, |depth, check| depth < culprit && check != flake);
            let right = if culprit > 16 { Next::AllGreen } else { Next::Blame(culprit) };
            assert!([right, Next::TargetRed].contains(&verdict), "{culprit} {flake}: {verdict:?}");
        }
    }
}

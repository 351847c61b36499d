//! The dependencies between epics.

use std::collections::{BTreeMap, HashSet};

/// For each epic's code, the codes that it depends on.
pub type Edges = BTreeMap<String, Vec<String>>;

/// A cycle, if there is one, with its first code repeated at the end.
pub fn find_cycle(edges: &Edges) -> Option<Vec<&str>> {
    let needs = |code: &str| edges.get(code).into_iter().flatten();
    let (mut entered, mut left) = (HashSet::new(), HashSet::new());
    for root in edges.keys().map(String::as_str) {
        // An explicit stack, since a chain may be as long as the graph.
        let mut path = Vec::from_iter(entered.insert(root).then(|| (root, needs(root))));
        while let Some((code, unvisited)) = path.last_mut() {
            match unvisited.next().map(String::as_str) {
                None => {
                    left.insert(*code);
                    path.pop();
                }
                Some(next) if entered.insert(next) => path.push((next, needs(next))),
                Some(next) if left.contains(next) => {}
                Some(next) => {
                    let codes = path.iter().map(|(code, _)| *code);
                    return Some(codes.skip_while(|code| *code != next).chain([next]).collect());
                }
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edges(pairs: &[(&str, &[&str])]) -> Edges {
        let owned = |codes: &[&str]| codes.iter().map(ToString::to_string).collect();
        pairs.iter().map(|(code, needs)| (code.to_string(), owned(needs))).collect()
    }

    #[test]
    fn a_diamond_is_no_cycle() {
        assert_eq!(find_cycle(&edges(&[("A", &["B", "C"]), ("B", &["D"]), ("C", &["D"])])), None);
    }

    #[test]
    fn a_cycle_is_named_without_the_way_into_it() {
        let graph = edges(&[("A", &["B"]), ("B", &["C"]), ("C", &["B"])]);
        assert_eq!(find_cycle(&graph), Some(vec!["B", "C", "B"]));
    }
}

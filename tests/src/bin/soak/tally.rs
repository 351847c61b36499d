//! Compares what the writers were told with what the hub has.

use std::collections::HashMap;

use serde::Serialize;

pub struct Act {
    pub note: String,
    pub acknowledged: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub acknowledged: usize,
    /// These may be at the hub or not, but never twice.
    pub unacknowledged: usize,
    pub lost: usize,
    pub doubled: usize,
    pub out_of_order: usize,
}

impl Tally {
    /// `writers` has each writer's acts in order, and `at_hub` the hub's notes in order.
    pub fn of(writers: &[Vec<Act>], at_hub: &[String]) -> Tally {
        let places: HashMap<&str, usize> = at_hub.iter().map(String::as_str).zip(0..).collect();
        let mut tally = Tally { doubled: at_hub.len() - places.len(), ..Tally::default() };
        for acts in writers {
            let acknowledged: Vec<_> = acts.iter().filter(|act| act.acknowledged).collect();
            let found: Vec<_> =
                acknowledged.iter().filter_map(|act| places.get(&*act.note)).collect();
            tally.acknowledged += acknowledged.len();
            tally.unacknowledged += acts.len() - acknowledged.len();
            tally.lost += acknowledged.len() - found.len();
            tally.out_of_order += found.windows(2).filter(|pair| pair[0] > pair[1]).count();
        }
        tally
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_mishap_is_counted() {
        let act = |note: &str| Act { note: note.to_owned(), acknowledged: note != "unsure" };
        let acts = ["first", "second", "lost", "unsure", "twice"].map(act).into();
        let at_hub = ["second", "first", "twice", "twice"].map(str::to_owned);
        let expected =
            Tally { acknowledged: 4, unacknowledged: 1, lost: 1, doubled: 1, out_of_order: 1 };
        assert_eq!(Tally::of(&[acts], &at_hub), expected);
    }
}

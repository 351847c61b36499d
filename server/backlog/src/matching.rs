//! Which epic an earlier import made of each item.

use std::collections::{HashMap, VecDeque};

use trycore_hub::model::epic::Story;
use trycore_hub::views::Card;

use crate::item::{Backlog, Item, Name, State};

pub(crate) struct Matching<'b> {
    /// For each item, its epic.
    pub epics: Vec<Option<&'b Card>>,
    /// The epics of this backlog that no item stands for, with their keys.
    pub left: Vec<(&'b str, &'b Card)>,
}

/// What an item and an epic are compared by.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    key: Option<&'a str>,
    /// The description and the stories.
    body: Option<Vec<String>>,
    is_past: Option<bool>,
}

/// Which parts of a [`Likeness`] count in each pass, the surest first. Items that share a title are
/// told apart by their bodies, and then a ticked one goes with an epic that was begun. The last
/// pass knows an item whose title was edited.
const PASSES: [[bool; 3]; 5] = [
    [true, true, true],
    [true, true, false],
    [true, false, true],
    [true, false, false],
    [false, true, false],
];

impl<'b> Matching<'b> {
    pub fn of(backlog: &Backlog, board: &'b [Card]) -> Matching<'b> {
        let by_code: HashMap<_, _> = board.iter().map(|card| (&card.spec.code, card)).collect();
        let named = |item: &Item| match &item.name {
            Name::Code(code) => by_code.get(code).copied(),
            _ => None,
        };
        let prefix = format!("{}#", backlog.origin);
        let own = |card: &'b Card| Some((card.spec.source.as_ref()?.strip_prefix(&prefix)?, card));
        let mut matching = Matching {
            epics: backlog.items.iter().map(named).collect(),
            left: board.iter().filter_map(own).collect(),
        };
        for pass in PASSES.into_iter().filter(|[by_key, ..]| *by_key || backlog.is_whole) {
            matching.pair(&backlog.items, pass);
        }
        matching
    }

    fn pair(&mut self, items: &[Item], [by_key, by_body, by_state]: [bool; 3]) {
        let likeness = |key, description: &Option<String>, stories: Vec<String>, is_past| {
            let body = description.iter().filter(|it| !it.is_empty()).cloned().chain(stories);
            Likeness {
                key: by_key.then_some(key),
                body: by_body.then(|| body.collect()),
                is_past: by_state.then_some(is_past),
            }
        };
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (at, &(key, Card { spec, slice_id, .. })) in self.left.iter().enumerate() {
            let stories = spec.stories.iter().map(|story| story.code.clone()).collect();
            let like = likeness(key, &spec.description, stories, slice_id.is_some());
            free.entry(like).or_default().push_back(at);
        }
        let mut taken = vec![false; self.left.len()];
        for (item, epic) in items.iter().zip(&mut self.epics).filter(|(_, epic)| epic.is_none()) {
            let stories = item.draft.stories.iter().flatten();
            let stories = stories.map(|story| Story::from(story.clone()).code).collect();
            let is_past = item.state != State::Open;
            let like = likeness(item.name.key(), &item.draft.description, stories, is_past);
            let is_telling = match item.name {
                Name::Code(_) => false,
                Name::Id { .. } => by_key,
                Name::Title(_) => by_key || like.body.as_ref().is_some_and(|it| !it.is_empty()),
            };
            if is_telling && let Some(at) = free.get_mut(&like).and_then(VecDeque::pop_front) {
                (*epic, taken[at]) = (Some(self.left[at].1), true);
            }
        }
        let mut taken = taken.into_iter();
        self.left.retain(|_| taken.next() == Some(false));
    }
}

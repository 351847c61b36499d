//! Turning the keys that items depend on into the codes of epics.

use std::collections::{HashMap, HashSet};

use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_hub::model::epic::{Draft, Status};
use trycore_hub::views::{Board, Card};

use crate::item::{Backlog, Item, Name, State};
use crate::row::Row;

/// What an item's dependencies may name.
pub(crate) struct Known<'a> {
    origin: &'a str,
    rows: &'a [Row<'a>],
    index: HashMap<&'a str, usize>,
    /// The codes of epics that no item stands for, by the key that an item would know them by.
    unlisted: HashMap<&'a str, &'a str>,
    /// The epics that came from this backlog.
    own: HashSet<&'a str>,
    /// Those of them that leave the queue because their items are finished.
    pub met: HashSet<&'a str>,
}

impl<'a> Known<'a> {
    pub fn of(
        backlog: &'a Backlog,
        board: &'a Board,
        rows: &'a [Row<'a>],
        left: &[(&'a str, &'a Card)],
    ) -> Result<Known<'a>> {
        let index = index(&backlog.items)?;
        let code = |card: &'a Card| card.spec.code.as_str();
        let mut unlisted: HashMap<_, _> =
            left.iter().map(|(key, card)| (*key, code(card))).collect();
        if backlog.items.iter().any(|item| !matches!(item.name, Name::Id { .. })) {
            unlisted.extend(board.epics.iter().map(|card| (code(card), code(card))));
        }
        let own = rows.iter().filter_map(|row| row.epic).chain(left.iter().map(|it| it.1));
        let finished = rows.iter().filter(|row| row.state == State::Finished && row.code.is_none());
        let met = finished.filter_map(|row| row.epic).map(code).collect();
        Ok(Known {
            origin: &backlog.origin,
            rows,
            index,
            unlisted,
            own: own.map(code).collect(),
            met,
        })
    }

    pub fn draft(&self, row: &Row, code: &str) -> Result<Draft> {
        let Item { name, draft, needs, .. } = row.item;
        let is_named = matches!(name, Name::Code(_));
        // What a person added by hand stays, but a bundle gives the whole list.
        let by_hand = |needed: &&String| match needs {
            Some(_) => !is_named && !self.own.contains(needed.as_str()),
            None => !self.met.contains(needed.as_str()),
        };
        let earlier = row.epic.iter().flat_map(|card| &card.spec.depends_on);
        let mut depends_on: Vec<_> = earlier.filter(by_hand).cloned().collect();
        for key in needs.iter().flatten() {
            depends_on.extend(self.resolve(row.item, key)?);
        }
        let source = format!("{}#{}", self.origin, name.key());
        let source = Some(source).filter(|_| !is_named || row.epic.is_none());
        let is_same = row.epic.is_some_and(|card| card.spec.depends_on == depends_on);
        let depends_on = Some(depends_on).filter(|_| needs.is_some() || !is_same);
        Ok(Draft { code: code.to_owned(), depends_on, source, ..draft.clone() })
    }

    /// The epic to wait for; none if the dependency is met.
    fn resolve(&self, item: &Item, key: &str) -> Result<Option<String>> {
        if let Some(row) = self.index.get(key).map(|at| &self.rows[*at]) {
            // What was built here still has to land first.
            let is_archived = row.epic.is_some_and(|card| card.status == Status::Archived);
            return Ok(row.code.clone().filter(|_| row.state != State::Finished || is_archived));
        }
        let unknown = || {
            let (place, own, key) = (&item.place, item.name.label(), text::excerpt(key));
            Error::new(format!("{place}: {own} depends on {key}, which is not an epic or an item"))
                .hint("Correct the dependency, or remove it.")
        };
        self.unlisted.get(key).map(|code| Some((*code).to_owned())).ok_or_else(unknown)
    }
}

/// Each item's position by its key.
fn index(items: &[Item]) -> Result<HashMap<&str, usize>> {
    let mut index = HashMap::new();
    for (at, item) in items.iter().enumerate().filter(|(_, it)| !matches!(it.name, Name::Title(_)))
    {
        if let Some(first) = index.insert(item.name.key(), at) {
            let (key, first) = (text::excerpt(item.name.key()), &items[first].place);
            return Err(Error::new(format!(
                "{}: {key} is given twice, first at {first}",
                item.place
            )));
        }
    }
    Ok(index)
}

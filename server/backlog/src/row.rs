//! What becomes of each item: whether it is imported, and under which code.

use std::collections::{HashMap, HashSet};

use trycore_hub::model::epic::Status;
use trycore_hub::model::limits;
use trycore_hub::views::{Board, Card};

use crate::item::{Item, Name, State};

/// An item with what is to become of it.
pub(crate) struct Row<'a> {
    pub item: &'a Item,
    pub state: State,
    pub epic: Option<&'a Card>,
    /// Its epic's code, if it is to have one afterwards.
    pub code: Option<String>,
}

impl<'a> Row<'a> {
    /// `epics` has each item's epic, if it has one yet.
    pub fn all(items: &'a [Item], epics: Vec<Option<&'a Card>>, board: &Board) -> Vec<Row<'a>> {
        let row =
            |(item, epic): (&'a Item, _)| Row { item, state: item.state.clone(), epic, code: None };
        let mut rows: Vec<_> = items.iter().zip(epics).map(row).collect();
        set_dependents_aside(&mut rows);
        give_codes(&mut rows, board);
        rows
    }

    /// Whether its epic stays although the item is not open. Work that is begun ends only if the
    /// item is finished, and no agent is at it.
    pub fn outlives_its_item(&self) -> bool {
        let is_idle = |card: &Card| card.holder.is_none() && card.status != Status::Archived;
        let is_over = |card| self.state == State::Finished && is_idle(card);
        self.epic.is_some_and(|card| is_begun(card) && !is_over(card))
    }
}

/// An item cannot be built before one that is set aside.
fn set_dependents_aside(rows: &mut [Row]) {
    let mut dependents = HashMap::<&str, Vec<usize>>::new();
    for (at, item) in rows.iter().map(|row| row.item).enumerate() {
        item.needs.iter().flatten().for_each(|key| dependents.entry(key).or_default().push(at));
    }
    let is_queued = |row: &Row| !row.epic.is_some_and(is_begun);
    let aside = rows.iter().filter(|row| matches!(row.state, State::SetAside(_)) && is_queued(row));
    let mut names: Vec<_> = aside.map(|row| &row.item.name).collect();
    while let Some(name) = names.pop() {
        for at in dependents.remove(name.key()).unwrap_or_default() {
            let row = &mut rows[at];
            if row.state == State::Open && is_queued(row) {
                let why = format!("it depends on {}, which is left out", name.label());
                row.state = State::SetAside(why);
                names.push(&row.item.name);
            }
        }
    }
}

fn give_codes(rows: &mut [Row], board: &Board) {
    // Codes name branches, which some file systems tell apart only by more than case.
    let named = rows.iter().filter(|row| matches!(row.item.name, Name::Code(_)));
    let codes =
        board.epics.iter().map(|it| &*it.spec.code).chain(named.map(|it| it.item.name.key()));
    let mut taken: HashSet<_> = codes.map(str::to_lowercase).collect();
    let mut fresh = board.project.fresh_codes();
    for row in rows {
        let mut take =
            |code: &String| limits::code(code).is_ok() && taken.insert(code.to_lowercase());
        row.code = match (row.epic, &row.item.name) {
            (Some(card), _) if row.state == State::Open || row.outlives_its_item() => {
                Some(card.spec.code.clone())
            }
            _ if row.state != State::Open => None,
            (_, Name::Code(code)) => Some(code.clone()),
            (_, Name::Id { code, .. }) if take(code) => Some(code.clone()),
            _ => fresh.find(take),
        };
    }
}

pub(crate) fn is_begun(card: &Card) -> bool {
    card.slice_id.is_some()
}

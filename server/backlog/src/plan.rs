//! What importing a backlog would change on a board.

use std::collections::HashSet;

use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_hub::model::epic::{Draft, Spec, Status};
use trycore_hub::model::graph::{self, Edges};
use trycore_hub::requests::Revision;
use trycore_hub::views::{Board, Card, Delta};

use crate::item::{Backlog, Name, State};
use crate::known::Known;
use crate::matching::Matching;
use crate::row::{Row, is_begun};

#[derive(Debug, Default)]
pub struct Plan {
    /// The epics that are new or changed, and those that leave the queue.
    pub revision: Revision,
    pub delta: Delta,
    /// How many open items already are as their epics.
    pub unchanged: usize,
    /// How many items are finished, and so no work.
    pub finished: usize,
    /// The epics that have landed although their items are open.
    pub landed: Vec<String>,
    /// Whatever is not imported as it is written, and why.
    pub notes: Vec<String>,
}

impl Plan {
    /// An error names the place of the item at fault.
    pub fn of(backlog: &Backlog, board: &Board) -> Result<Plan> {
        let Matching { epics, left } = Matching::of(backlog, &board.epics);
        let rows = Row::all(&backlog.items, epics, board);

        let mut plan = Plan { notes: backlog.notes.clone(), ..Plan::default() };
        plan.revision.graph_version = Some(board.project.graph_version);
        let known = Known::of(backlog, board, &rows, &left)?;
        let mut leaving = Vec::new();
        for row in &rows {
            match (&row.state, &row.code) {
                (State::Open, Some(code)) => plan.take(row, known.draft(row, code)?)?,
                _ => leaving.extend(plan.leave_out(row)),
            }
        }
        if backlog.is_whole {
            for (_, card) in left.iter().filter(|(_, card)| card.status != Status::Archived) {
                match is_begun(card) {
                    true => plan.keep(&card.spec.code, "it is begun"),
                    false => leaving.push(*card),
                }
            }
        }
        plan.name_the_landed(&rows);
        plan.free_dependents(&known.met, board)?;
        plan.let_go(&leaving, board);
        plan.check_cycles(&rows, board)?;
        plan.delta.epics_removed.clone_from(&plan.revision.remove);
        Ok(plan)
    }

    pub fn changes_nothing(&self) -> bool {
        self.revision.epics.is_empty() && self.revision.remove.is_empty()
    }

    fn take(&mut self, row: &Row, draft: Draft) -> Result<()> {
        let (place, unmade) = (&row.item.place, Spec::default());
        let old = row.epic.map_or(&unmade, |card| &card.spec);
        let new = old.revised(draft.clone()).map_err(|cause| {
            Error::new(format!("{place}: {}: {cause}", text::excerpt(&draft.code)))
        })?;
        if new == *old {
            self.unchanged += 1;
            return Ok(());
        }
        if let Some(card) = row.epic.filter(|card| is_begun(card)) {
            let (code, state) = (&new.code, state_of(card));
            // A bundle says outright which epic it means to change.
            if !matches!(row.item.name, Name::Code(_)) {
                self.notes.push(format!(
                    "{place} has changed, but {code} is {state} and stays as it is; \
                     `trycore hub epic edit {code}` changes it"
                ));
                return Ok(());
            }
            self.notes.push(format!("{place} changes {code}, which is already {state}"));
        }
        self.delta.record(old, &new);
        self.revision.epics.push(draft);
        Ok(())
    }

    /// Returns the item's epic, if that is to leave the queue.
    fn leave_out<'a>(&mut self, row: &Row<'a>) -> Option<&'a Card> {
        let place = &row.item.place;
        match &row.state {
            State::SetAside(why) => self.notes.push(format!("{place} is left out: {why}")),
            _ => self.finished += 1,
        }
        let card = row.epic.filter(|card| card.status != Status::Archived)?;
        let code = &card.spec.code;
        if row.outlives_its_item() {
            self.notes.push(format!(
                "{place} is no longer open, but {code} is begun and stays; \
                 `trycore hub epic remove {code}` removes it"
            ));
            return None;
        }
        if is_begun(card) {
            self.notes.push(format!(
                "{place} is finished, so {code} leaves the queue although it was begun; \
                 no branch is deleted"
            ));
        }
        Some(card)
    }

    fn keep(&mut self, code: &str, why: &str) {
        self.notes.push(format!("{code} is no longer listed as open, but {why}, so it stays"));
    }

    /// Their authors may expect them to be built.
    fn name_the_landed(&mut self, rows: &[Row]) {
        let open = rows.iter().filter(|row| row.state == State::Open);
        let open = open.filter(|row| !matches!(row.item.name, Name::Code(_)));
        let landed = open.filter_map(|row| row.epic).filter(|card| card.landed.is_some());
        self.landed = landed.map(|card| card.spec.code.clone()).collect();
    }

    /// Removes these epics, but for those that are needed.
    fn let_go(&mut self, leaving: &[&Card], board: &Board) {
        let codes: HashSet<_> = leaving.iter().map(|card| &card.spec.code).collect();
        let mut edges = self.edges(board);
        let stays = |code: &&String| !codes.contains(*code);
        let mut reached: Vec<String> = edges.keys().filter(stays).cloned().collect();
        while let Some(code) = reached.pop() {
            reached.extend(edges.remove(&code).unwrap_or_default());
        }
        for code in leaving.iter().map(|card| &card.spec.code) {
            if edges.contains_key(code) {
                self.revision.remove.push(code.clone());
            } else {
                self.keep(code, "another epic needs it");
            }
        }
        let removed: HashSet<_> = self.revision.remove.iter().collect();
        self.revision.epics.retain(|draft| !removed.contains(&draft.code));
        self.delta.epics_changed.retain(|code| !removed.contains(code));
    }

    /// Whatever else on the board needs an epic that is finished elsewhere needs it no more.
    fn free_dependents(&mut self, met: &HashSet<&str>, board: &Board) -> Result<()> {
        let settled: HashSet<_> = self.revision.epics.iter().map(|it| it.code.clone()).collect();
        for Card { spec, .. } in board.epics.iter().filter(|it| !settled.contains(&it.spec.code)) {
            let needs: Vec<_> =
                spec.depends_on.iter().filter(|it| !met.contains(it.as_str())).cloned().collect();
            if needs != spec.depends_on {
                let draft =
                    Draft { code: spec.code.clone(), depends_on: Some(needs), ..Draft::default() };
                self.delta.record(spec, &spec.revised(draft.clone()).map_err(Error::new)?);
                self.revision.epics.push(draft);
            }
        }
        Ok(())
    }

    /// The graph as it would be.
    fn edges(&self, board: &Board) -> Edges {
        let old = board.epics.iter().map(|it| (it.spec.code.clone(), it.spec.depends_on.clone()));
        let drafts = self.revision.epics.iter();
        let new = drafts.filter_map(|it| Some((it.code.clone(), it.depends_on.clone()?)));
        let mut edges = Edges::new();
        edges.extend(old.chain(new));
        self.revision.remove.iter().for_each(|code| drop(edges.remove(code)));
        edges
    }

    fn check_cycles(&self, rows: &[Row], board: &Board) -> Result<()> {
        let edges = self.edges(board);
        let Some(cycle) = graph::find_cycle(&edges) else { return Ok(()) };
        let members: HashSet<_> = cycle.iter().copied().collect();
        let rows =
            rows.iter().filter(|row| row.code.as_deref().is_some_and(|it| members.contains(it)));
        let places: Vec<_> = rows.map(|row| &row.item.place).collect();
        let (places, cycle) = (text::some_of(&places), text::excerpt(&cycle.join(" -> ")));
        Err(Error::new(format!("{places}: the dependencies form a cycle: {cycle}"))
            .hint("Remove one of them."))
    }
}

fn state_of(card: &Card) -> &'static str {
    match card.status {
        Status::Archived if card.landed.is_some() => "landed",
        Status::Archived => "archived",
        _ => "begun",
    }
}

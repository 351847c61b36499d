//! A forge's open issues as a backlog.

mod mentions;
mod subscription;

use std::collections::{BTreeMap, BTreeSet};

use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_delivery::forge::{Client, Issue, IssueRef};
use trycore_hub::model::epic::{Draft, Status};
use trycore_hub::views::{Board, Card};

pub use self::subscription::{Selection, Subscription};
use crate::item::{Backlog, Item, Name, State, Words};
use crate::markup::uncommented;

/// Whether anyone sees what an import changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Person,
    /// A label vouches only for the text that its issue had, so a stranger's later edits are not taken.
    Unattended,
}

struct Survey<'a> {
    client: &'a Client,
    reader: Reader,
    /// The epics that earlier imports made, by their issue's number.
    epics: BTreeMap<u64, &'a Card>,
    backlog: Backlog,
    /// The issues that those which are taken depend on, each with one that does.
    needed: BTreeMap<u64, u64>,
}

impl Subscription {
    /// Asks the forge. Afterwards the subscription knows which issues it has taken.
    pub async fn read(
        &mut self,
        client: &Client,
        board: &Board,
        reader: Reader,
    ) -> Result<Backlog> {
        let mut survey = Survey::new(client, board, reader);
        let (taken, mut others) = survey.choose(&self.selection).await?;
        for issue in taken.values() {
            survey.take(issue).await?;
        }
        for number in survey.of_interest() {
            if !taken.contains_key(&number) {
                let issue = match others.remove(&number) {
                    Some(issue) => Some(issue),
                    None => client.issue(number).await?,
                };
                survey.account_for(number, issue.as_ref(), self.taken.contains(&number))?;
            }
        }
        self.taken = taken.into_keys().collect();
        Ok(survey.backlog)
    }
}

impl<'a> Survey<'a> {
    fn new(client: &'a Client, board: &'a Board, reader: Reader) -> Survey<'a> {
        let numbered = |card: &'a Card| {
            let issue = IssueRef::of(card.spec.source.as_deref())?;
            issue.is_at(client.address()).then_some((issue.number, card))
        };
        Survey {
            client,
            reader,
            epics: board.epics.iter().filter_map(numbered).collect(),
            // Another selection may have taken others.
            backlog: Backlog::new(IssueRef::origin(client.address()), false),
            needed: BTreeMap::new(),
        }
    }

    /// The open issues that are taken, and the others that were listed.
    async fn choose(
        &mut self,
        Selection { label, milestone }: &Selection,
    ) -> Result<(BTreeMap<u64, Issue>, BTreeMap<u64, Issue>)> {
        let (mut taken, mut others, mut strangers) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let mut listed = self.client.open_issues(label.as_deref()).await?;
        listed.sort_by_key(|issue| issue.number);
        for issue in listed {
            if milestone.as_ref().is_some_and(|title| !issue.has_milestone(title)) {
                others.insert(issue.number, issue);
            } else if label.is_some() || self.client.is_insider(&issue.author).await? {
                taken.insert(issue.number, issue);
            } else {
                strangers.push(format!("#{} by {}", issue.number, issue.author.name()));
                others.insert(issue.number, issue);
            }
        }
        if !strangers.is_empty() {
            self.backlog.notes.push(format!(
                "skipped {} not by a collaborator: {}. To take one, read it, label it, and use --label",
                text::count(strangers.len(), "issue"),
                text::some_of(&strangers)
            ));
        } else if taken.is_empty() {
            let asked = [("label", label), ("milestone", milestone)];
            let asked = asked
                .iter()
                .filter_map(|(what, name)| Some(format!(" with the {what} {:?}", name.as_ref()?)));
            let repo = self.client.address().repo();
            self.backlog
                .notes
                .push(format!("{repo} has no open issue{}", text::join(asked, " and")));
        }
        Ok((taken, others))
    }

    async fn take(&mut self, issue: &Issue) -> Result<()> {
        let (number, place) = (issue.number, self.place(issue.number));
        let body = uncommented(&issue.body.as_deref().unwrap_or_default().replace("\r\n", "\n"));
        let (mut needs, elsewhere) = mentions::dependencies(&body, &self.client.address().repo());
        let mut state = State::Open;
        for blocker in self.client.blockers(issue).await? {
            if blocker.is_beside(issue) {
                needs.insert(blocker.number);
            } else if blocker.is_open() {
                state = State::SetAside(format!("it is blocked by {}", blocker.url));
            }
        }
        for other in elsewhere {
            self.backlog.notes.push(format!(
                "{place} depends on {other}, in another repository, and does not wait for it"
            ));
        }
        let guarded = match self.epics.get(&number).copied() {
            Some(card) if self.reader == Reader::Unattended => {
                (!self.client.is_insider(&issue.author).await?).then_some(card)
            }
            _ => None,
        };

        let mut words = Words::titled(&issue.title);
        words.say("", Some(&body));
        let item = self.backlog.add(name(number), place.clone(), state, words);
        item.draft.stories = None;
        if guarded.is_some_and(|card| is_reworded(item, card)) {
            item.draft = Draft::default();
            self.backlog.notes.push(format!(
                "{place} is not by a collaborator and has changed; only `trycore import` takes that"
            ));
            return Ok(());
        }
        item.needs = Some(needs.iter().map(u64::to_string).collect());
        self.needed.extend(needs.into_iter().map(|needed| (needed, number)));
        Ok(())
    }

    /// The issues whose state matters: those that are needed, and those of unfinished epics.
    fn of_interest(&self) -> BTreeSet<u64> {
        let unfinished = self.epics.iter().filter(|(_, card)| card.status != Status::Archived);
        unfinished.map(|(number, _)| number).chain(self.needed.keys()).copied().collect()
    }

    /// Adds what there is to say of an issue that is not taken now. `issue` is none if it is gone.
    fn account_for(&mut self, number: u64, issue: Option<&Issue>, was_taken: bool) -> Result<()> {
        let aside = |why: &str| State::SetAside(why.to_owned());
        let has_epic = self.epics.contains_key(&number);
        let state = match (issue, self.needed.get(&number)) {
            (None, Some(dependent)) if !has_epic => {
                let place = self.place(*dependent);
                return Err(Error::new(format!(
                    "{place} depends on #{number}, which is not an issue"
                ))
                .hint("Correct the dependency, or remove it."));
            }
            (None, _) => aside("it was deleted or moved"),
            (Some(issue), _) if !issue.is_open() => State::Finished,
            (Some(issue), _) if issue.is_pull_request() => aside("it is an open pull request"),
            (Some(_), _) if was_taken => aside("it has lost its label or its milestone"),
            (Some(_), _) if has_epic => return Ok(()),
            (Some(_), _) => {
                aside("another issue depends on it, but it is not among those asked for")
            }
        };
        self.backlog.add(name(number), self.place(number), state, Words::default());
        Ok(())
    }

    fn place(&self, number: u64) -> String {
        format!("{}#{number}", self.client.address().repo())
    }
}

fn name(number: u64) -> Name {
    Name::Id { key: number.to_string(), code: format!("ISSUE-{number}") }
}

fn is_reworded(item: &Item, card: &Card) -> bool {
    let Draft { title, description, .. } = &item.draft;
    title.as_ref() != Some(&card.spec.title)
        || description.as_ref().filter(|text| !text.is_empty()) != card.spec.description.as_ref()
}

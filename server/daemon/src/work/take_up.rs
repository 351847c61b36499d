//! From a claim to a run: what a person or the merge queue has said since the last attempt.

use trycore_base::error::Result;
use trycore_base::text;
use trycore_runs::run::budget::Usd;
use trycore_runs::run::event::ENGINE;
use trycore_runs::run::{Policy, Run, StageName, Status};
use trycore_runs::{Act, NewRun, Shape};
use trycore_worker::ops;
use trycore_worker::projection::Slice;

use super::ledger::{Epic, Spent};
use super::parking::{Kind, Parking};
use super::shift::{Shift, Worker};
use super::site::Site;
use crate::api::Flow;
use crate::runs::work_of;

/// Who is named for what a person decided at the hub.
const BY: &str = "a person, at the hub";

impl Shift {
    /// Whether the epic is parked, and no person has been heard since.
    pub fn is_still_parked(&self, slice: &Slice) -> bool {
        self.site.books.ledger().epics.get(&slice.epic_code).is_some_and(|epic| {
            epic.parked.is_some() && epic.release.is_none() && epic.brief == brief(slice)
        })
    }

    /// Brings the ledger up to date with a claim. `was_held` says that the worker had it before.
    pub async fn take_up(&self, slice: &Slice, was_held: bool) -> Result<()> {
        let (code, books) = (slice.epic_code.as_str(), &self.site.books);
        let stays_parked = was_held && self.is_still_parked(slice);
        let mut epic = books.ledger().epic(code).clone();
        let run = self.site.current_run(&epic).await?;
        let reopened = slice.reopened.as_ref().filter(|it| it.times > epic.reopenings);
        let mut setback = None;
        if epic.landed.take().is_some() {
            epic = Epic { forgiven_usd: epic.charged_usd(), runs: epic.runs, ..Epic::default() };
        } else if let Some(parking) = epic.parked.take_if(|_| !stays_parked) {
            let note = epic.release.take().or_else(|| note_in(slice)).filter(|it| !it.is_empty());
            self.resume(&mut epic, run.as_deref(), parking, note).await?;
        } else if let Some((reopened, run)) = reopened.zip(run) {
            epic.continues = false;
            setback = Some((format!("{} landing", run.id()), without_advice(&reopened.reason)));
        }
        if let Err(unusable) = work_of(slice) {
            epic.parked = Some(Parking::failure(code, unusable.to_string()));
        }
        epic.title = slice.epic_title.clone().unwrap_or_default();
        epic.reopenings = slice.reopened.as_ref().map_or(epic.reopenings, |it| it.times);
        (epic.brief, epic.is_archived) = (brief(slice), false);
        books.amend(|ledger| *ledger.epic(code) = epic)?;
        setback.map_or(Ok(()), |(attempt, reason)| self.count_failure(code, attempt, reason))
    }

    /// A person has freed the epic. A run that waited for them goes on, and any other is replaced.
    async fn resume(
        &self,
        epic: &mut Epic,
        run: Option<&Run>,
        parking: Parking,
        note: Option<String>,
    ) -> Result<()> {
        let starts_afresh = parking.kind != Kind::Ceiling || note.is_some();
        if starts_afresh {
            epic.failures.clear();
        }
        let is_at_ceiling = self.site.books.ledger().left_for(epic) <= 0.0;
        if is_at_ceiling && matches!(parking.kind, Kind::Ceiling | Kind::Failure) {
            epic.forgiven_usd = epic.charged_usd();
        }
        let Some(run) = run.filter(|run| !run.cancelled) else {
            epic.continues = false;
            return Ok(());
        };
        match (parking.kind, note) {
            (Kind::Question, note) => {
                let text = note.unwrap_or_else(|| "Decide it yourself.".to_owned());
                for question in run.open_questions() {
                    let (question, text) = (question.id.clone(), text.clone());
                    self.decide(run, Act::Answer { question, text }, BY).await?;
                }
            }
            (Kind::Gate, Some(note)) if run.is_waiting() => {
                self.decide(run, Act::Reject { stage: None, note, domain: None }, BY).await?;
            }
            (Kind::Gate, _) | (Kind::Ceiling, None) => {}
            (kind, note) => {
                if run.status() != Status::Completed {
                    self.decide(run, Act::Cancel, ENGINE).await?;
                }
                let said = note.map(|note| format!("A person then said: {note}"));
                let ended = (kind == Kind::Failure).then_some(parking.reason);
                let lesson = text::join(ended.into_iter().chain(said), "\n");
                (epic.continues, epic.lesson) = (false, Some(lesson).filter(|it| !it.is_empty()));
            }
        }
        Ok(())
    }

    /// Creates the epic's next run, which starts from the work of its last.
    pub async fn begin(&self, worker: &Worker, slice: &Slice, epic: &Epic) -> Result<()> {
        let Site { daemon, engine, books, agent, env, .. } = &self.site;
        if slice.reopened.is_some() {
            // This fetches what another clone delivered.
            daemon.worktrees.base(&worker.agent, env, slice, &mut Vec::new()).await?;
        }
        let mut work = work_of(&Slice { resolution: None, ..slice.clone() })?;
        work.managed = true;
        work.checkpoint = self.earlier_work(epic, work.checkpoint.take()).await?;
        let (goal, slug) = (history(slice, epic, work.checkpoint.as_deref()), slug(&work.epic));
        let (shape, before) = match self.order.flow {
            Flow::Quick => (Shape::Quick { slug, slice: work }, &[][..]),
            Flow::Full => (Shape::Full { slug, slice: work }, &StageName::ALL[..3]),
        };
        let config = self.site.config()?.for_a_backlog(self.site.ground().await?.1);
        let last = match (ops::asked_gates(slice).next(), config.reviews()?) {
            (Some(_), _) => Policy::Human,
            (None, true) => Policy::Agent,
            (None, false) => Policy::Auto,
        };
        let gates = before.iter().map(|stage| (*stage, Policy::Auto));
        let gates = gates.chain([(StageName::Build, last)]).collect();
        let budget = Usd::try_from(books.ledger().left_for(epic)).ok();
        let (root, team) = (agent.layout().root().to_owned(), self.order.team.clone());
        let run =
            engine.create(NewRun { root, shape, goal, team, gates, budget, config }, env).await?;
        books.amend(|ledger| {
            let epic = ledger.epic(&slice.epic_code);
            epic.runs.push(Spent { run: run.id().to_owned(), usd: 0.0, tokens: 0 });
            epic.continues = true;
        })
    }

    /// The latest commit of the epic that this clone has.
    async fn earlier_work(&self, epic: &Epic, at_hub: Option<String>) -> Result<Option<String>> {
        let mut names = Vec::new();
        // A run that has been pruned or damaged has nothing to add.
        if let Some(id) = epic.last_run()
            && let Ok(run) = self.site.engine.run(id).await
        {
            let unmerged = run.tasks.iter().filter(|task| run.is_quick() && !task.is_delivered());
            names.extend(unmerged.map(|task| run.branch_of(task)));
            names.extend(run.head.iter().flat_map(|it| [run.charter.branch.clone(), it.clone()]));
            names.extend(run.charter.slice.as_ref().and_then(|slice| slice.checkpoint.clone()));
        }
        let git = self.site.repository()?.git(&self.site.env);
        for name in names.into_iter().chain(at_hub) {
            if let Some(commit) = git.commit(&name).await? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }
}

/// Changes when a person answers at the hub.
fn brief(slice: &Slice) -> String {
    text::sha256(format!("{} {:?}", slice.slice_id, slice.resolution))
}

/// A person's words in the hub's answer, which begins with its decision.
fn note_in(slice: &Slice) -> Option<String> {
    Some(slice.resolution.as_ref()?.split_once(": ")?.1.to_owned())
}

/// The merge queue's reason, less the git commands that it advises: here the engine merges.
fn without_advice(reason: &str) -> String {
    let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
    let first = first.split(" Run `git merge").next().unwrap_or(first);
    format!("{first}\n{rest}").trim_end().to_owned()
}

/// What the prompt says of the attempts before this run.
fn history(slice: &Slice, epic: &Epic, earlier: Option<&str>) -> Option<String> {
    let reopened = slice.reopened.as_ref().map(|reopened| without_advice(&reopened.reason));
    let lesson = epic.lesson.as_ref().filter(|lesson| Some(*lesson) != reopened.as_ref());
    let note = note_in(slice).filter(|note| lesson.is_none_or(|it| !it.contains(note.as_str())));
    let parts = [
        reopened.map(|reason| format!("It was delivered before, and sent back:\n{reason}")),
        lesson.map(|lesson| format!("An earlier attempt ended like this:\n{lesson}")),
        note.map(|note| format!("A person decided, and it binds you: {note}")),
        earlier.map(|commit| {
            format!(
                "The earlier work is commit {commit:.12}, which `git show` prints. Your worktree \
                 starts from all that has landed since, so run no `git merge`. It has that work too, \
                 unless the two conflict: then make the change again on the code as it now is, and \
                 keep what the others did."
            )
        }),
    ];
    Some(text::join(parts.into_iter().flatten(), "\n\n")).filter(|all| !all.is_empty())
}

/// A run's name for an epic, whose code may have any characters.
fn slug(code: &str) -> String {
    let words = code.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let slug: String = text::join(words, "-").to_lowercase().chars().take(32).collect();
    if slug.is_empty() { "epic".to_owned() } else { slug }
}

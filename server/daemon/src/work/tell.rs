//! What a shift tells those who follow it, and the notifier.

use jiff::Timestamp;
use trycore_agents::Usage;
use trycore_runs::Activity;
use trycore_runs::notice::{Kind, Notice};
use trycore_runs::run::budget::dollars;
use trycore_runs::run::event::Event;

use super::ledger::Epic;
use super::shift::{Shift, Worker};
use crate::api::{Digest, WorkerState};

impl Shift {
    pub fn say(&self, news: String) {
        tracing::info!("work: {news}");
        let line = format!("{}Z {news}", Timestamp::now().strftime("%T"));
        self.bulletin.send_modify(|told| told.news.push(line));
    }

    /// Sets the worker's line.
    pub fn show(&self, worker: &Worker, epic: Option<&str>, run: Option<&str>, activity: Activity) {
        let (epic, run) = (epic.map(str::to_owned), run.map(str::to_owned));
        let activity = Activity { job: worker.name.clone(), ..activity };
        let state = WorkerState { epic, run, activity };
        self.bulletin.send_modify(|told| {
            match told.workers.iter_mut().find(|it| it.activity.job == worker.name) {
                Some(shown) => *shown = state,
                None => told.workers.push(state),
            }
        });
    }

    pub fn show_doing(&self, worker: &Worker, code: &str, run: Option<&str>, action: &str) {
        self.show(worker, Some(code), run, doing(action));
    }

    pub fn show_free(&self, worker: &Worker) {
        self.show(worker, None, None, doing("free"));
    }

    pub fn show_totals(&self, is_paused: bool) {
        let totals = {
            let ledger = self.site.books.ledger();
            let count = |is: fn(&Epic) -> bool| ledger.epics.values().filter(|it| is(it)).count();
            format!(
                "{} landed, {} parked, {} of {}{}",
                count(|epic| epic.landed.is_some()),
                count(|epic| epic.parked.is_some()),
                dollars(ledger.spent_usd()),
                dollars(ledger.budget_usd),
                if is_paused { ", paused" } else { "" },
            )
        };
        self.bulletin
            .send_if_modified(|told| std::mem::replace(&mut told.totals, totals) != told.totals);
    }

    pub async fn notify(&self, digest: &Digest) {
        let notifier = self.site.config().and_then(|config| Ok(config.notifier()?));
        let notifier = match notifier {
            Ok(Some(notifier)) if notifier.wants(Kind::WorkFinished) => notifier,
            Ok(_) => return,
            Err(error) => return self.say(format!("No notice is sent: {error}")),
        };
        let command = digest.parked.first().map(|it| it.command.clone()).or(digest.take.clone());
        let mut detail = serde_json::json!(digest);
        detail["exit_code"] = digest.exit_code().into();
        detail["digest"] = digest.to_string().into();
        let root = self.site.agent.layout().root();
        let notice = Notice::work_finished(root, digest.headline(), command, detail);
        if let Event::NotifyFailed { reason, .. } = notice.deliver(&notifier, &self.site.env).await
        {
            self.say(format!("The notifier failed: {reason}"));
        }
    }
}

fn doing(action: &str) -> Activity {
    let (usage, since) = (Usage::default(), Timestamp::now());
    Activity { job: String::new(), agent: None, action: action.to_owned(), usage, since }
}

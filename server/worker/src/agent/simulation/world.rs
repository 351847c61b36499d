//! The scheduler: a time of faults, and then a calm in which everything must settle.

use std::collections::HashSet;
use std::time::Duration;

use axum::Router;
use fastrand::Rng;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::mpsc;
use trycore_hub::model::epic::Draft;
use trycore_hub::requests::EventQuery;
use trycore_hub::{AdminAccess, Hub, Options, Person};
use trycore_proto::event::Event;

use super::ledger::{self, Ledger, Tally};
use super::machine::{Clock, Flight, Lane, Machine, Waiting};
use super::wire::{self, Packet, Sent, Wire};
use super::{Defect, acts};
use crate::agent::Chore;
use crate::link::{Response, delivery};
use crate::outbox::Row;

const AGENTS: usize = 3;
const EPICS: usize = 10;
const STEPS: usize = 400;
const LEASE: Duration = Duration::from_secs(90);
/// Without a fault, a queue is empty after its longest backoff. This allows for two.
const SETTLING_S: i64 = 600;
/// Longer than the outbox keeps a note.
const DAYS_S: i64 = 4 * 24 * 3600;

type Checked<T = ()> = Result<T, String>;

pub struct World {
    pub trace: Vec<String>,
    rng: Rng,
    /// The share of requests, and again of replies, that fail.
    trouble: f32,
    defect: Defect,
    clock: Clock,
    hub: Hub,
    api: Router,
    machines: Vec<Machine>,
    sent: mpsc::UnboundedReceiver<Sent>,
    /// Requests that their senders have given up on, and that will still arrive.
    strays: Vec<Packet>,
    ledger: Ledger,
}

impl World {
    pub async fn new(seed: u64, defect: Defect) -> World {
        let (clock, mut rng) = (Clock::new(), Rng::with_seed(seed));
        let options = Options { lease_ttl: LEASE, clock: clock.reader(), ..Options::default() };
        let hub = Hub::in_memory(options).unwrap();
        for code in (0..EPICS).map(|number| format!("EP-{number}")) {
            let draft = Draft { title: Some(code.clone()), code, ..Draft::default() };
            hub.add_epic(&Person::owner(), draft).unwrap();
        }
        let (outgoing, sent) = mpsc::unbounded_channel();
        let mut machines = Vec::new();
        for name in (0..AGENTS).map(|number| format!("agent-{number}")) {
            let wire = Wire { name, hub: hub.clone(), outgoing: outgoing.clone() };
            machines.push(Machine::new(wire).await);
        }
        World {
            trace: Vec::new(),
            trouble: rng.f32() * 0.3,
            api: hub.router(AdminAccess::Token),
            strays: Vec::new(),
            ledger: Ledger::default(),
            rng,
            defect,
            clock,
            hub,
            machines,
            sent,
        }
    }

    pub async fn run(&mut self) -> Checked<Tally> {
        for _ in 0..STEPS {
            self.step().await?;
        }
        self.trouble = 0.0;
        for at in 0..AGENTS {
            self.settle(at).await?;
        }
        while let Some(stray) = self.strays.pop() {
            self.arrive(stray).await?;
        }
        self.audit().await
    }

    async fn step(&mut self) -> Checked {
        let at = self.rng.usize(..AGENTS);
        match self.rng.u8(..100) {
            0..56 => self.advance(at, Lane::Turn).await?,
            56..64 => self.advance(at, Lane::Renewal).await?,
            64..84 => self.act(at).await,
            84..86 => self.judge(at).await,
            86..93 => {
                let seconds = self.rng.choice([1, 5, 5, 20, 40, 100]).unwrap();
                self.pass(seconds);
            }
            93..96 if !self.strays.is_empty() => {
                let stray = self.strays.swap_remove(self.rng.usize(..self.strays.len()));
                self.note(at, "stray requests", "arrives");
                self.arrive(stray).await?;
            }
            96..99 => self.crash(at).await,
            99 => {
                let seconds = self.rng.choice([-DAYS_S, -600, 600, DAYS_S]).unwrap();
                self.note(at, "clock jumps", seconds);
                self.machines[at].clock.shift(seconds);
            }
            _ => {}
        }
        Ok(())
    }

    /// Does what `trycore ops` does: claims if there is no slice, and otherwise stores an act.
    async fn act(&mut self, at: usize) {
        let agent = self.machines[at].agent.clone();
        let has_turn = self.machines[at].lane(Lane::Turn).is_none();
        let record = agent.view.record();
        let held = record.projection.active_slice.as_ref();
        let Some(slice) = held.filter(|_| record.lost.is_none() || self.rng.bool()) else {
            if has_turn {
                self.note(at, "claims", "");
                let claim = async move { drop(agent.claim(&mut Vec::new()).await) };
                self.drive(at, Lane::Turn, claim.boxed_local()).await;
            }
            return;
        };
        let events = acts::choose(slice, &mut self.rng);
        let rows = self.acknowledge(at, &slice.slice_id, &events);
        match &rows[..] {
            _ if self.rng.u8(..30) == 0 => {
                agent.outbox.enqueue(rows, agent.now()).await.unwrap();
                self.crash(at).await;
            }
            [row] if delivery::own_route(row).is_some() => {
                agent.enqueue_awaited(row.clone()).await.unwrap();
                if has_turn {
                    let id = row.id().to_owned();
                    let deliver = async move { drop(agent.deliver(&id).await) };
                    self.drive(at, Lane::Turn, deliver.boxed_local()).await;
                }
            }
            _ => agent.enqueue(rows).await.unwrap(),
        }
    }

    /// Does what a clone's merge queue does, for any slice that was ever delivered.
    async fn judge(&mut self, at: usize) {
        let Some((slice, commit)) = self.rng.choice(self.ledger.deliveries()).cloned() else {
            return;
        };
        let event = acts::judge(&commit, &mut self.rng);
        let rows = self.acknowledge(at, &slice, &[event]);
        self.machines[at].agent.enqueue(rows).await.unwrap();
    }

    fn acknowledge(&mut self, at: usize, slice: &str, events: &[Event]) -> Vec<Row> {
        let Machine { name, agent, .. } = &self.machines[at];
        let row = |event| Row::new(event, Some(slice), agent.owner(), agent.now());
        let rows: Vec<_> = events.iter().map(row).collect();
        self.ledger.acknowledge(name, slice, events, &rows);
        self.note(at, "acts", format!("{events:?}"));
        rows
    }

    /// Moves a lane on by one hop: a chore begins, its request arrives, or the reply does.
    async fn advance(&mut self, at: usize, lane: Lane) -> Checked {
        let Some(Waiting { work, reply, flight }) = self.machines[at].lane(lane).take() else {
            self.begin_chore(at, lane).await;
            return Ok(());
        };
        let fails = self.rng.f32() < self.trouble;
        let answer = match flight {
            Flight::Out(packet) if fails => {
                self.note(at, "failed requests", &packet.request.path);
                if self.rng.bool() {
                    self.strays.push(packet);
                }
                wire::failure(&mut self.rng)
            }
            Flight::Out(packet) => {
                let flight = Flight::Back(Ok(self.arrive(packet).await?));
                *self.machines[at].lane(lane) = Some(Waiting { work, reply, flight });
                return Ok(());
            }
            Flight::Back(_) if fails => {
                self.note(at, "lost replies", format!("{lane:?}"));
                wire::failure(&mut self.rng)
            }
            Flight::Back(answer) => answer,
        };
        reply.send(answer).ok().unwrap();
        self.drive(at, lane, work).await;
        Ok(())
    }

    async fn begin_chore(&mut self, at: usize, lane: Lane) {
        let agent = self.machines[at].agent.clone();
        let is_due = |(chore, wait): &(Chore, Duration)| {
            wait.is_zero() && (*chore == Chore::Renew) == matches!(lane, Lane::Renewal)
        };
        if let Some((chore, _)) = agent.chores(true).into_iter().find(is_due) {
            self.drive(at, lane, async move { agent.perform(chore).await }.boxed_local()).await;
        }
    }

    /// Runs `work` until it ends or sends a request.
    async fn drive(&mut self, at: usize, lane: Lane, mut work: LocalBoxFuture<'static, ()>) {
        let sent = tokio::select! {
            () = &mut work => None,
            sent = self.sent.recv() => sent,
        };
        *self.machines[at].lane(lane) =
            sent.map(|(packet, reply)| Waiting { work, reply, flight: Flight::Out(packet) });
    }

    async fn arrive(&mut self, mut packet: Packet) -> Checked<Response> {
        packet.request.body.iter_mut().for_each(self.defect);
        let response = packet.arrive(&self.api).await;
        self.trace
            .push(format!("{} {} -> {}", packet.sender, packet.request.path, response.status));
        self.ledger.overhear(&packet, &response, self.clock.now()).map(|()| response)
    }

    async fn crash(&mut self, at: usize) {
        self.note(at, "crashes", "");
        self.strays.extend(self.machines[at].crash().await);
    }

    fn pass(&mut self, seconds: i64) {
        self.trace.push(format!("{seconds} s pass"));
        self.clock.shift(seconds);
        self.machines.iter().for_each(|machine| machine.clock.shift(seconds));
    }

    /// Does the work of a lane, and every chore that is due there, to the end.
    async fn finish(&mut self, at: usize, lane: Lane) -> Checked {
        self.advance(at, lane).await?;
        while self.machines[at].lane(lane).is_some() {
            self.advance(at, lane).await?;
        }
        Ok(())
    }

    /// Nobody flushes: the daemon's own chores must empty the queue.
    async fn settle(&mut self, at: usize) -> Checked {
        for _ in 0..SETTLING_S / 30 {
            self.finish(at, Lane::Renewal).await?;
            self.finish(at, Lane::Turn).await?;
            if self.machines[at].agent.outbox.summary().is_settled() {
                return Ok(());
            }
            self.pass(30);
        }
        Err(format!("the queue does not drain: {:?}", self.machines[at].agent.outbox.summary()))
    }

    async fn audit(&mut self) -> Checked<Tally> {
        let log = self.hub.timeline(&Person::owner(), &EventQuery::default()).unwrap().events;
        self.ledger.audit_holders(&log)?;
        for card in self.hub.board(&Person::owner()).unwrap().epics {
            let card = serde_json::json!(card);
            self.ledger.audit_landing(
                card["code"].as_str().unwrap(),
                card["landed"].as_str(),
                &log,
            )?;
        }
        self.pass(LEASE.as_secs() as i64);
        let mut believed = HashSet::new();
        for at in 0..AGENTS {
            self.finish(at, Lane::Turn).await?;
            let Machine { name, agent, .. } = &self.machines[at];
            let refused = agent.outbox.rejected().await.unwrap();
            self.ledger.audit_acts(name, &log, &refused, &self.machines[at].dropped().await)?;
            let held = agent.view.record().projection.active_slice.clone();
            if held.is_some_and(|slice| !believed.insert(slice.slice_id)) {
                return Err(format!("{name} still believes that it holds another's slice"));
            }
        }
        Ok(std::mem::take(&mut self.ledger.tally))
    }

    fn note(&mut self, at: usize, what: &'static str, detail: impl std::fmt::Display) {
        self.trace.push(format!("{} {what}: {detail}", self.machines[at].name));
        ledger::add(&mut self.ledger.tally, [(what, 1)]);
    }
}

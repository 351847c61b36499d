//! What agents were told and what the hub granted, and the checks of the one against the other.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use serde_json::Value;
use trycore_base::loose;
use trycore_hub::model::log::{LoggedEvent, Origin};
use trycore_proto::event::Event;

use super::wire::Packet;
use crate::link::Response;
use crate::outbox::Row;

/// How often each thing happened, to show that the seeds reach it.
pub type Tally = BTreeMap<&'static str, u64>;

pub fn add(tally: &mut Tally, more: impl IntoIterator<Item = (&'static str, u64)>) {
    for (what, count) in more.into_iter().filter(|(_, count)| *count > 0) {
        *tally.entry(what).or_default() += count;
    }
}

#[derive(Default)]
pub struct Ledger {
    pub tally: Tally,
    /// Each agent's acts, in the order in which they were stored.
    acknowledged: HashMap<String, Vec<Row>>,
    deliveries: Vec<(String, String)>,
    /// The holder and the end of the last lease that the hub granted on each slice, until its archive.
    leases: HashMap<String, (String, Timestamp)>,
    /// A refused event is judged anew if it arrives again, and may then pass after later ones.
    once_refused: HashSet<String>,
}

impl Ledger {
    pub fn acknowledge(&mut self, agent: &str, slice: &str, events: &[Event], rows: &[Row]) {
        self.deliveries.extend(events.iter().filter_map(|event| match event {
            Event::SliceDelivered { commit_sha, .. } => Some((slice.into(), commit_sha.clone())),
            _ => None,
        }));
        self.acknowledged.entry(agent.to_owned()).or_default().extend_from_slice(rows);
    }

    /// Each slice and commit that an agent has delivered, whatever the hub made of it.
    pub fn deliveries(&self) -> &[(String, String)] {
        &self.deliveries
    }

    /// Takes note of what the hub answered, whether or not the agent gets to hear it.
    pub fn overhear(
        &mut self,
        sent: &Packet,
        reply: &Response,
        now: Timestamp,
    ) -> Result<(), String> {
        let asked = sent.request.body.clone().unwrap_or_default();
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let alone = (reply.status >= 400).then_some(&asked);
        let refused = loose::items(&answer["rejected"]).iter().chain(alone);
        self.once_refused
            .extend(refused.filter_map(|event| loose::text(&event["client_event_id"])));
        add(&mut self.tally, [("duplicates", loose::items(&answer["duplicates"]).len() as u64)]);

        let is_archive = |event: &&Value| {
            event["event_type"] == "slice_archived"
                && loose::items(&answer["accepted"]).contains(&event["client_event_id"])
        };
        for archive in loose::items(&asked["events"]).iter().filter(is_archive) {
            self.leases.remove(archive["slice_id"].as_str().unwrap());
        }

        let slice = match sent.request.path.as_str() {
            "/tasks/next" => loose::text(&answer["slice_id"]),
            "/leases/renew" => loose::text(&asked["slice_id"]),
            _ => None,
        };
        let Some(slice) = slice.filter(|_| reply.status == 200) else { return Ok(()) };
        let until = answer["lease_expires_at"].as_str().unwrap().parse().unwrap();
        match self.leases.insert(slice.clone(), (sent.sender.clone(), until)) {
            Some((holder, _)) if holder == sent.sender => {}
            Some((holder, until)) if until > now => {
                return Err(format!("{slice} has two holders: {holder} and {}", sent.sender));
            }
            Some(_) => add(&mut self.tally, [("handovers", 1)]),
            None => {}
        }
        Ok(())
    }

    /// Only a slice's holder may have changed it, apart from what a merge queue says.
    pub fn audit_holders(&mut self, log: &[LoggedEvent]) -> Result<(), String> {
        let mut holders = HashMap::new();
        for event in log.iter().filter(|event| event.slice_id.is_some()) {
            let holder = holders.entry(&event.slice_id).or_insert(None);
            let is_fair = match (event.origin, event.event_type.as_str()) {
                (Origin::Hub, "slice_claimed") => {
                    std::mem::replace(holder, event.agent_key.as_ref()).is_none()
                }
                (Origin::Hub, "lease_expired") => holder.take().is_some(),
                (Origin::Hub, _) | (_, "checkpoint_recorded" | "tree_verified") => true,
                (_, "slice_landed" | "slice_reopened") => true,
                (_, "slice_archived") => holder.take() == event.agent_key.as_ref(),
                _ => *holder == event.agent_key.as_ref(),
            };
            if !is_fair {
                return Err(format!("the slice was not theirs: {event:?}"));
            }
            add(&mut self.tally, [("archives", (event.event_type == "slice_archived").into())]);
        }
        Ok(())
    }

    /// An epic must have landed if and only if a queue said so of the commit that it then waited with.
    pub fn audit_landing(
        &mut self,
        code: &str,
        landed: Option<&str>,
        log: &[LoggedEvent],
    ) -> Result<(), String> {
        let (mut delivered, mut waiting, mut due) = (None, None, None);
        for event in log.iter().filter(|event| event.epic_code.as_deref() == Some(code)) {
            let is_awaited = waiting.is_some() && event.payload["delivered"].as_str() == waiting;
            match event.event_type.as_str() {
                "slice_claimed" if waiting.or(due).is_some() => {
                    return Err(format!("{code} was handed out when it was finished"));
                }
                "slice_delivered" => delivered = event.payload["commit_sha"].as_str(),
                "slice_archived" => waiting = delivered.take(),
                "slice_landed" if is_awaited => due = waiting.take(),
                "slice_reopened" if is_awaited => {
                    waiting = None;
                    add(&mut self.tally, [("reopenings", 1)]);
                }
                _ => {}
            }
        }
        if landed != due {
            return Err(format!("{code} landed as {landed:?}, and the log says {due:?}"));
        }
        add(&mut self.tally, [("landings", landed.is_some().into())]);
        Ok(())
    }

    /// Each of an agent's acts must be in the hub's log once and in order, or among its `refused`
    /// rows, or be one of the `dropped` notes, which its gaps count.
    pub fn audit_acts(
        &mut self,
        agent: &str,
        log: &[LoggedEvent],
        refused: &[Row],
        dropped: &HashSet<String>,
    ) -> Result<(), String> {
        let acts = self.acknowledged.remove(agent).unwrap_or_default();
        let is_theirs = |event: &&LoggedEvent| {
            event.origin == Origin::Agent && event.agent_key.as_deref() == Some(agent)
        };
        let (gaps, applied): (Vec<_>, Vec<_>) =
            log.iter().filter(is_theirs).partition(|event| event.event_type == "telemetry_gap");
        let counted: u64 = gaps.iter().filter_map(|gap| gap.payload["dropped"].as_u64()).sum();
        let notes = acts.iter().filter(|act| act.is_evictable() && dropped.contains(act.id()));
        if [notes.count(), dropped.len()] != [counted as usize; 2] {
            return Err(format!("gaps count {counted} notes, and these were dropped: {dropped:?}"));
        }

        let (mut seen, mut latest) = (HashSet::new(), 0);
        for event in &applied {
            let id = event.client_event_id.as_str();
            let Some(place) = acts.iter().position(|act| act.id() == id) else {
                return Err(format!("the hub has an event that no agent was told of: {event:?}"));
            };
            if !seen.insert(id) {
                return Err(format!("doubled: {event:?}"));
            }
            // A dropped note can still arrive, in a request that its sender gave up on.
            if place < latest && !self.once_refused.contains(id) && !dropped.contains(id) {
                return Err(format!("out of order: {event:?}"));
            }
            latest = latest.max(place);
        }
        if let Some(row) = refused.iter().find(|row| !self.once_refused.contains(row.id())) {
            return Err(format!("listed as refused, though the hub never refused it: {row:?}"));
        }

        seen.extend(refused.iter().map(Row::id));
        let missing: Vec<_> = acts.iter().filter(|act| !seen.contains(act.id())).collect();
        if let Some(lost) = missing.iter().find(|act| !dropped.contains(act.id())) {
            return Err(format!("lost: {lost:?}"));
        }
        let counts =
            [("applied", applied.len()), ("refused", refused.len()), ("evicted", missing.len())];
        add(&mut self.tally, counts.map(|(what, count)| (what, count as u64)));
        Ok(())
    }
}

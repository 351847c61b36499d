//! Many agents on one served hub, each with a slice.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use uuid::Uuid;

use crate::served::Team;

/// A tenth of the default, so that a minute shows whether leases are kept.
pub const LEASE: Duration = Duration::from_secs(30);
const THREADS: usize = 50;
const EVENTS_EACH: u32 = 20;

pub struct Crowd(Vec<Member>);

/// An agent on a connection of its own. The hub shares the processors with the crowd, so this
/// does without an HTTP library, which would cost as much as the hub does.
struct Member {
    connection: TcpStream,
    token: String,
    slice: Value,
}

impl Crowd {
    pub fn of(team: &Team, agents: usize) -> Crowd {
        let (mut crowd, mut renewed) = (Crowd(Vec::new()), Instant::now());
        for number in 0..agents {
            if renewed.elapsed() > LEASE / 3 {
                renewed = Instant::now();
                crowd.0.iter().for_each(Member::renew);
            }
            let agent = team.agent(&format!("agent-{number}"));
            let slice = agent.ask_for_work().ok()["slice_id"].take();
            let connection = TcpStream::connect(team.url().trim_start_matches("http://")).unwrap();
            crowd.0.push(Member { connection, token: agent.token.clone(), slice });
        }
        crowd
    }

    /// While `measure` runs, each agent renews and reports three times a lease. A lost one panics.
    pub fn working<T>(&self, measure: impl FnOnce() -> T) -> T {
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            for (number, share) in self.0.chunks(self.0.len().div_ceil(THREADS)).enumerate() {
                let pace = LEASE / 3 / share.len() as u32;
                let mut due = Instant::now() + pace * number as u32 / THREADS as u32;
                scope.spawn(move || {
                    for member in share.iter().cycle() {
                        thread::sleep(due.saturating_duration_since(Instant::now()));
                        if is_over.load(Relaxed) {
                            break;
                        }
                        member.renew();
                        member.note();
                        due += pace;
                    }
                });
            }
            let measured = catch_unwind(AssertUnwindSafe(measure));
            is_over.store(true, Relaxed);
            measured.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    /// The hub's time for one event, when each agent sends its next as soon as it has an answer.
    pub fn time_an_event(&self) -> Duration {
        let started = Instant::now();
        thread::scope(|scope| {
            for member in &self.0 {
                scope.spawn(|| (0..EVENTS_EACH).for_each(|_| member.note()));
            }
        });
        started.elapsed() / (EVENTS_EACH * self.0.len() as u32)
    }
}

impl Member {
    fn renew(&self) {
        self.call("PUT", "leases/renew", &format!(r#"{{"slice_id":{}}}"#, self.slice));
    }

    fn note(&self) {
        let (id, slice) = (Uuid::new_v4(), &self.slice);
        let note = r#""event_type":"progress_noted","payload":{"note":"The total is wired."}"#;
        let batch =
            format!(r#"{{"events":[{{"client_event_id":"{id}","slice_id":{slice},{note}}}]}}"#);
        let reply = self.call("POST", "events", &batch);
        assert!(reply.contains(r#""status":"accepted""#), "{reply}");
    }

    /// A reply is small enough to come in one piece.
    fn call(&self, method: &str, path: &str, body: &str) -> String {
        let (token, length) = (&self.token, body.len());
        let request = format!(
            "{method} /api/orchestrator/{path} HTTP/1.1\r\nhost: hub\r\n\
             authorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        (&self.connection).write_all(request.as_bytes()).unwrap();
        let mut reply = [0; 2048];
        let length = (&self.connection).read(&mut reply).unwrap();
        let reply = String::from_utf8_lossy(&reply[..length]).into_owned();
        assert!(reply.starts_with("HTTP/1.1 200") && reply.ends_with('}'), "{reply}");
        reply
    }
}

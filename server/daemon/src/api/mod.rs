//! The local routes that commands call, each with what it takes and answers. The three that the
//! shim calls are typed in `trycore_proto::call`, and `/api` is the embedded hub's.

mod bodies;
mod work;

use trycore_delivery::land::Report;
use trycore_delivery::retention::Item;
use trycore_delivery::undo;
use trycore_proto::route::{Lines, Nothing};
use trycore_proto::routes;
use trycore_runs::run::event::Entry;
use trycore_runs::topology::{AllFigures, Edit, Roster};
use trycore_runs::{NewRun, Progress, Result, view};
use trycore_setup::doctor::Check;
use trycore_worker::guard_log::Objection;
use trycore_worker::status;
use trycore_worker::worktrees::{Flushed, Listing, Selection};

pub use self::bodies::*;
pub use self::work::*;

routes! {
    Ping: GET "/v1/ping" for "start", Nothing => ();
    Stop: POST "/v1/stop" for "stop", Nothing => ();
    /// Exits for a newer version or a service unit, but never for an older version or during a run.
    Yield: POST "/v1/yield" for "start", Nothing => ();
    Status: GET "/v1/status" for "status", Nothing => status::Status;
    /// Registers with the hub, refreshes, syncs and adopts old outbox files. Answers with warnings.
    Connect: POST "/v1/connect" for "init", Nothing => Vec<String>;
    Doctor: POST "/v1/doctor" for "doctor", Nothing => Vec<Check>;
    /// Answers with what went, or would.
    Prune: POST "/v1/gc" for "gc", Asking<Pruning> => Vec<Item>;
    /// Opens the embedded hub, and gives it every act that agents have queued.
    PrepareHub: POST "/v1/hub/prepare" for "hub board", Nothing => ();
    OpenConsole: POST "/v1/console" for "console", Opening => Opened;

    /// Takes how many of the caller's worktree to list; without that, all of every worktree.
    ListSnapshots: POST "/v1/undo/list" for "undo", Option<usize> => Vec<undo::Listed>;
    Undo: POST "/v1/undo" for "undo", Asking<undo::Order> => undo::Restored;
    ReadGuardLog: GET "/v1/guard/log" for "guard log", Nothing => Vec<Objection>;

    ListOutbox: GET "/v1/outbox" for "outbox list", Nothing => Listing;
    FlushOutbox: POST "/v1/outbox/flush" for "outbox flush", Nothing => Flushed;
    RetryEvents: POST "/v1/outbox/retry" for "outbox retry", Selection => Flushed;
    DropEvents: POST "/v1/outbox/drop" for "outbox drop", Selection => Vec<String>;
    /// Turns every worktree's undelivered events into the harness's outbox files, and counts them.
    /// The daemon then exits, since it would adopt them again.
    HandBack: POST "/v1/outbox/hand-back" for "uninstall", Nothing => usize;

    /// Lasts no longer than the connection. The error is a refusal.
    Land: POST "/v1/land" for "land", Asking<LandOrder> => std::result::Result<Report, String>;

    /// Runs no check and changes nothing. The error is a refusal.
    ForecastWork: POST "/v1/work/forecast" for "work", Asking<WorkOrder> => std::result::Result<Forecast, String>;
    /// Answers with no forecast if work is under way already. The error is a refusal.
    StartWork: POST "/v1/work/start" for "work", Asking<WorkOrder> => std::result::Result<Option<Forecast>, String>;
    /// From the start of the latest work to its end.
    FollowWork: POST "/v1/work/follow" for "work status", Nothing => Lines<Bulletin>;
    WorkStatus: POST "/v1/work/status" for "work status", Asking<()> => Digest;
    /// The error is a refusal.
    RetryEpic: POST "/v1/work/retry" for "work retry", Asking<Retry> => std::result::Result<(), String>;
    /// Answers whether work was under way.
    StopWork: POST "/v1/work/stop" for "work stop", Nothing => bool;

    /// The turn lasts no longer than the connection.
    BeginTurn: POST "/v1/turns" for "session", TurnOrder => Lines<TurnEvent>;
    /// A turn that has just ended takes no input, and that is no error.
    SteerTurn: POST "/v1/turns/{id}" for "session", TurnInput => ();

    // These answer with a `Result` of the engine's, so that a refusal keeps its exit code.
    GetRoster: POST "/v1/runs/roster" for "agent list", Asking<()> => Result<Roster>;
    GetFigures: POST "/v1/runs/figures" for "agent list", Asking<()> => Result<AllFigures>;
    EditTopology: POST "/v1/runs/edit" for "team", Asking<Edit> => Result<()>;
    ListRuns: POST "/v1/runs/list" for "run list", Asking<()> => Result<Vec<view::Listing>>;
    /// Clients fold a run from its log.
    ReadLog: POST "/v1/runs/log" for "replay", Asking<Cursor> => Result<Vec<Entry>>;
    /// Answers with the run's id.
    CreateRun: POST "/v1/runs/create" for "run new", Asking<NewRun> => Result<String>;
    DecideRun: POST "/v1/runs/act" for "approve", Asking<Decision> => Result<()>;
    /// Answers with the number of the last event before the launch.
    LaunchRun: POST "/v1/runs/launch" for "run auto", Asking<RunOrder> => Result<u32>;
    /// Goes on until the execution ends.
    FollowRun: POST "/v1/runs/follow" for "run watch", Asking<Cursor> => Lines<Result<Progress>>;
    /// Answers whether the run was executing.
    StopRun: POST "/v1/runs/stop" for "run stop", Asking<String> => Result<bool>;
}

//! What events and listings are made of.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use trycore_base::stored::{Mirror, mirror};

use crate::run::{self, budget, gate, plan, proof, report};

mirror! {
    struct Listing = crate::view::Listing {
        id: String,
        status: Status,
        outcome: String,
        goal: String,
        team: Option<String>,
        slice: Option<String>,
        created_at: Timestamp,
        executing: bool,
        waiting: bool,
        orphaned: bool,
    };

    #[serde(rename_all = "snake_case")]
    enum Status = run::Status { Planned, InProgress, Completed, Failed, Cancelled, };

    struct Charter = run::Charter {
        id: String,
        goal: String,
        root: PathBuf,
        branch: String,
        team: Option<String>,
        gates: Vec<(StageName, Policy)>,
        budget: Option<f64>,
        slice: Option<Slice>,
    };

    struct Closing = run::Closing {
        archived: bool,
        said: String,
    };

    struct Proposal = run::Proposal {
        title: String,
        description: String,
    };

    struct Slice = run::Slice {
        id: String,
        epic: String,
        goal: String,
        paths: Vec<String>,
        checkpoint: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        managed: bool,
    };

    #[serde(rename_all = "snake_case")]
    enum StageName = run::StageName { What, Design, Plan, Build, };

    #[serde(rename_all = "snake_case")]
    enum Policy = run::Policy { Human, Auto, Agent, };

    struct Product = run::Product {
        summary: String,
        document: String,
        paths: Vec<String>,
        tasks: Vec<PlannedTask>,
        unresolved: Vec<String>,
    };

    struct PlannedTask = plan::PlannedTask {
        id: String,
        title: String,
        brief: String,
        domain: String,
        agent: Option<String>,
        paths: Vec<String>,
        depends_on: Vec<String>,
    };

    struct Question = run::Question {
        id: String,
        stage: StageName,
        task: Option<String>,
        title: String,
        why_asked: String,
        options: Vec<Choice>,
        recommendation: Option<Recommendation>,
    } with {
        answer: None,
        lapsed: false,
        announced: false,
    };

    struct Choice = run::Choice {
        letter: char,
        text: String,
    };

    struct Recommendation = run::Recommendation {
        option: char,
        why: String,
        src: Option<String>,
    };

    struct Signature = gate::Signature {
        by: String,
        authority: Authority,
        note: Option<String>,
    };

    #[serde(rename_all = "snake_case")]
    enum Authority = gate::Authority { Person, Auto, Agent, };

    struct Note = gate::Note {
        signer: String,
        verdict: Option<Opinion>,
        reasons: Vec<String>,
        recommendations: BTreeMap<String, Recommendation>,
    };

    #[serde(rename_all = "kebab-case")]
    enum Opinion = gate::Opinion { Sign, SignWithFixlist, Refuse, };

    struct Check = run::Check {
        name: String,
        command: String,
        end: End,
        duration_ms: u64,
        output: String,
    };

    #[serde(rename_all = "snake_case")]
    enum End = trycore_base::process::End {
        Exited(code: i32),
        TimedOut(seconds: u64),
        NotFound,
        NotStarted(cause: String),
    };

    struct Proof = proof::Proof {
        commit: String,
        passed: Vec<String>,
        findings: Vec<Finding>,
    };

    struct Finding = proof::Finding {
        kind: String,
        paths: Vec<String>,
        detail: String,
        holds: bool,
    };

    struct Kept = run::Kept {
        note: String,
        lasting: bool,
    };

    struct Built = run::Built {
        base: String,
        commit: String,
        summary: String,
        files: Vec<String>,
        outside: Vec<String>,
        unresolved: Vec<String>,
    };

    #[serde(rename_all = "snake_case")]
    enum Block = run::Block {
        Unavailable, Conflict, Declined, Question, Dependency, RunCancelled, Cancelled,
    };

    #[serde(rename_all = "snake_case")]
    enum TaskStatus = run::TaskStatus { Pending, Ready, InProgress, Completed, Failed, Blocked, };

    #[serde(rename_all = "camelCase")]
    struct DomainReport = report::DomainReport {
        domain: String,
        lead: String,
        status: TaskStatus,
        summary: String,
        artifacts: Vec<String>,
        blockers: Vec<String>,
        next_action: String,
        problem: Option<String>,
    };

    struct RunReport = report::RunReport {
        outcome: String,
        completed: Vec<String>,
        blocked: Vec<String>,
        failed: Vec<String>,
        summary: String,
        risks: Vec<String>,
        #[serde(default)]
        findings: Vec<Finding>,
        recommendation: Advice,
        domains: Vec<DomainReport>,
    };

    #[serde(rename_all = "snake_case")]
    enum Advice = report::Advice { Continue, Retry, Reassign, Close, };

    #[serde(rename_all = "snake_case")]
    enum Job = run::Job {
        Author(stage: StageName),
        Task(key: String),
        DomainReport(domain: String),
        Summary,
        Sign(stage: StageName),
    };

    struct Handover = run::Handover {
        job: Job,
        folder: PathBuf,
        prompt: String,
    };

    struct Opened = trycore_agents::Opened {
        session_id: String,
        binary: PathBuf,
        version: Option<String>,
        model: Option<String>,
        api_key_source: Option<String>,
        endpoint: Option<String>,
    };

    struct Usage = trycore_agents::Usage {
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
        cost_usd: Option<f64>,
    };

    struct AgentError = trycore_agents::AgentError {
        class: ErrorClass,
        message: String,
        remedy: String,
        resets_at: Option<Timestamp>,
    };

    #[serde(rename_all = "snake_case")]
    enum ErrorClass = trycore_agents::ErrorClass {
        Unavailable, Auth, Quota, InvalidModel, Transient, Timeout, Protocol,
    };

    #[serde(rename_all = "snake_case")]
    enum Scope = budget::Scope { Run, Stage(stage: StageName), Turn(stage: StageName), Launch, };

    struct Ceiling = budget::Ceiling {
        usd: f64,
        tokens: u64,
    };
}

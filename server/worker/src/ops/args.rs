//! The command line of `trycore ops`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Parser, Subcommand};
use strum::VariantArray;
use trycore_proto::event::WiringStatus;
use trycore_proto::slice::{Gate, Phase, ReleaseGate};

use super::op::Outcome;

/// What an agent does with its slice
#[derive(Debug, Parser)]
#[command(name = "trycore ops", no_binary_name = true, bin_name = "trycore ops", term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done, 1 not stored or outcome unknown, 2 usage, 3 not in this mode, \
    4 no active slice, 5 offline (an act is stored: do not repeat it), 6 refused or a check failed, 7 no work, \
    9 this worktree has no token. `-` as a file is stdin."
)]
pub struct Line {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print the mode: legacy, dual or runtime
    Mode,
    /// Take the next slice from the hub
    Claim {
        /// Take this epic, or say what keeps it
        #[arg(long, value_name = "CODE")]
        epic: Option<String>,
    },
    /// Finish the slice: verify its commit, close it, and try to land it
    Done {
        /// What changed, and why
        #[arg(long, allow_hyphen_values = true, required_unless_present = "summary_file")]
        summary: Option<String>,
        /// Read the summary from this file; - for stdin
        #[arg(long, conflicts_with = "summary")]
        summary_file: Option<String>,
    },
    /// Run the project's checks on a clean copy of the work
    ///
    /// It exits 6 if one fails, and 2 if none is declared.
    Verify,
    /// Say what to do next
    NextStep,
    /// Show the slice, its gates, the lease and the queue
    Status {
        /// Do not ask the hub first
        #[arg(long)]
        no_refresh: bool,
    },
    /// Give a gate's verdict
    Gate {
        /// The gate that was checked
        #[arg(value_parser = one_of(Gate::VARIANTS))]
        gate: Gate,
        /// The verdict; a pass needs evidence
        #[arg(ignore_case = true)]
        result: Outcome,
        #[command(flatten)]
        evidence: Evidence,
    },
    /// Move the slice on to a later phase
    Phase {
        /// The phase to reach, through those between
        #[arg(value_parser = one_of(&Phase::VARIANTS[..Phase::Archived as usize]))]
        to: Phase,
    },
    /// Keep the list of what must be seen working end to end
    #[command(subcommand)]
    Wiring(Wiring),
    /// Note progress
    Progress(Text),
    /// Record the branch and commit from which the slice can be resumed
    Checkpoint {
        /// What whoever resumes the slice should know
        #[arg(long, allow_hyphen_values = true)]
        note: Option<String>,
        /// Read the note from this file; - for stdin
        #[arg(long, conflicts_with = "note")]
        note_file: Option<String>,
    },
    /// Hand the finished slice in
    Submit(Delivery),
    /// Close the slice, and free this agent for the next
    Archive {
        #[command(flatten)]
        delivery: Delivery,
        /// In dual mode, the epic that was archived
        #[arg(long)]
        epic: Option<String>,
    },
    /// Ask a person to decide
    Escalate {
        #[command(flatten)]
        reason: Text,
        /// The gate that it is about
        #[arg(long)]
        gate: Option<String>,
    },
    /// Report a fact about the project
    #[command(subcommand)]
    Fact(Fact),
    /// Send the hub a file for the governed context, for a person to review
    ProposeAsset {
        /// Its type, from .claude/asset-types.json, such as arch.adr
        #[arg(long)]
        type_key: String,
        /// Its path at the hub, under config/, context/, docs/, docs-cache/ or rules/
        #[arg(long)]
        path: String,
        /// The file that holds its text; - for stdin
        #[arg(long)]
        content_file: String,
    },
    /// File work that was found on the way, for a person to accept
    ProposeEpic {
        /// One line
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        /// What to build, and why
        #[arg(long, allow_hyphen_values = true)]
        description: Option<String>,
        /// An epic that must come first (repeatable)
        #[arg(long, value_name = "CODE")]
        depends_on: Vec<String>,
    },
    /// Bring the governed files to the hub's version
    Sync {
        #[arg(hide = true)]
        expected_hash: Option<String>,
    },
    /// Give this worktree a token of its own, read from stdin
    Register {
        /// The hub's agent API [default: the hub in use]
        #[arg(long)]
        runtime_url: Option<String>,
        /// Replace the token that it has
        #[arg(long)]
        force: bool,
        #[arg(long, hide = true, aliases = ["token", "project-token"])]
        runtime_token: Option<String>,
    },
    /// Report on a release line or a parallel front
    #[command(subcommand)]
    Release(Release),
}

#[derive(Debug, Subcommand)]
pub enum Wiring {
    /// Replace the list with a JSON array of {item_id, kind, ref}
    Seed {
        /// The file that holds the array; - for stdin
        #[arg(long)]
        file: String,
    },
    /// Mark one item passing or failing
    Update {
        /// The item's item_id
        id: String,
        /// Whether it was seen working; passing needs evidence
        #[arg(value_name = "passing|failing")]
        status: WiringStatus,
        /// hu_ac for an acceptance scenario, or integration_point for a link between layers
        #[arg(long)]
        kind: Option<String>,
        /// What it refers to, such as HU-001 or "POST /cart"
        #[arg(long = "ref")]
        reference: Option<String>,
        #[command(flatten)]
        evidence: Evidence,
    },
}

#[derive(Debug, Subcommand)]
pub enum Fact {
    /// Whether the project began with existing code
    ProjectKind {
        /// brownfield if it did
        #[arg(value_parser = ["greenfield", "brownfield"])]
        kind: String,
        #[arg(long, hide = true, value_parser = ["auto", "human"])]
        source: Option<String>,
    },
    /// Whether the project is being written down or built
    HarnessPhase {
        /// authoring while it is being written down
        #[arg(value_parser = ["authoring", "building"])]
        phase: String,
    },
    /// Whether the project needs a foundation first
    Foundation {
        /// true if it does
        #[arg(long, required = true, action = clap::ArgAction::Set)]
        required: bool,
        #[arg(long, hide = true)]
        epic: Option<String>,
        #[arg(long, hide = true)]
        checklist_file: Option<String>,
    },
    /// Whether the project has a user interface with a design to follow
    DesignSourceApplies {
        /// true if it has
        #[arg(required = true, action = clap::ArgAction::Set)]
        applies: bool,
    },
    #[command(hide = true)]
    ScaffoldConfirmed(Rest),
    #[command(hide = true)]
    DesignSource(Rest),
}

#[derive(Debug, Subcommand)]
pub enum Release {
    /// Give the verdict of a release gate
    Verdict {
        /// The release line, such as 1.0
        line: String,
        /// The gate that was checked
        #[arg(value_parser = one_of(ReleaseGate::VARIANTS))]
        gate: ReleaseGate,
        /// The verdict
        #[arg(ignore_case = true)]
        result: Outcome,
        #[command(flatten)]
        evidence: Evidence,
    },
    /// Say how a release line is closed
    CloseHint {
        /// The release line, such as 1.0
        line: String,
    },
    /// Report how this agent's work merged into a parallel front
    FrontIntegration {
        /// The front's name
        id: String,
        /// How the merge went
        #[arg(long, value_parser = ["pending", "merged", "conflict"])]
        merge_status: String,
        /// How the smoke test went after the merge
        #[arg(long, value_parser = ["pass", "fail"])]
        resmoke: Option<String>,
        #[command(flatten)]
        evidence: Evidence,
    },
}

#[derive(Debug, Args)]
pub struct Evidence {
    /// What was run, and what it showed
    #[arg(long, allow_hyphen_values = true)]
    pub evidence: Option<String>,
    /// Read the evidence from this file; - for stdin
    #[arg(long, conflicts_with = "evidence")]
    pub evidence_file: Option<String>,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct Text {
    /// What to say
    #[arg(allow_hyphen_values = true)]
    pub text: Option<String>,
    /// Read the text from this file; - for stdin
    #[arg(long)]
    pub file: Option<String>,
}

/// Skills pass these, and hubs have no field for them.
#[derive(Debug, Args)]
pub struct Delivery {
    /// The slice's pull request, which `submit` records
    #[arg(long, value_name = "URL")]
    pub pr_url: Option<String>,
    #[arg(long, hide = true)]
    openspec_change: Option<String>,
}

#[derive(Debug, Args)]
pub struct Rest {
    #[arg(allow_hyphen_values = true)]
    ignored: Vec<String>,
}

fn one_of<T>(values: &'static [T]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + Into<&'static str> + std::str::FromStr<Err = strum::ParseError>,
{
    PossibleValuesParser::new(values.iter().map(|value| (*value).into()))
        .try_map(|name| name.parse())
}

/// Parses `args`, passing over flags that we do not know, as the harness does. Returns those too.
pub fn parse(args: &[String]) -> (Result<Line, clap::Error>, Vec<String>) {
    const MOST_IGNORED: usize = 32;
    let (mut args, mut ignored) = (args.to_vec(), Vec::new());
    // The word after a flag that was passed over may have been its value.
    let mut maybe_values = Vec::new();
    loop {
        let parsed = Line::try_parse_from(&args);
        let unknown =
            parsed.as_ref().err().filter(|error| error.kind() == ErrorKind::UnknownArgument);
        let word =
            unknown.and_then(|error| error.get(ContextKind::InvalidArg)).map(ToString::to_string);
        let Some(word) = word.filter(|word| word.starts_with("--") || maybe_values.contains(word))
        else {
            return (parsed, ignored);
        };
        let at = args.iter().rposition(|arg| *arg == word || arg.starts_with(&format!("{word}=")));
        let Some(at) = at.filter(|_| ignored.len() < MOST_IGNORED) else {
            return (parsed, ignored);
        };
        if args.remove(at).starts_with("--") {
            maybe_values.extend(args.get(at).cloned());
            ignored.push(word);
        }
    }
}

/// Whether this command line is ours to serve, rather than one that only the harness has.
/// `hub_is_ours` is asked only about a claim by name, which we send to no other hub.
pub fn is_served(args: &[String], hub_is_ours: impl FnOnce() -> bool) -> bool {
    match parse(args) {
        (_, ignored) if !ignored.is_empty() => false,
        (Ok(line), _) => !matches!(line.command, Command::Claim { epic: Some(_) }) || hub_is_ours(),
        (Err(error), _) => error.kind() != ErrorKind::InvalidSubcommand,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn unknown_flags_are_passed_over_with_their_values() {
        let (line, ignored) = parse(&words("gate tdd pass --by me --quiet --evidence ok --x=1"));
        let Command::Gate { evidence, .. } = line.unwrap().command else { panic!("not a gate") };
        assert_eq!(evidence.evidence.as_deref(), Some("ok"));
        assert_eq!(ignored, ["--by", "--quiet", "--x"]);
        assert!(parse(&words("gate tdd pass stray")).0.is_err());
    }

    #[test]
    fn only_what_the_harness_alone_has_is_left_to_it() {
        assert!(
            ["claim", "gate tdd", "release close-hint R1", "sync m1"]
                .iter()
                .all(|line| is_served(&words(line), || false))
        );
        assert!(
            !["claim --epic E", "graph-sync --file f", "status --otel"]
                .iter()
                .any(|line| is_served(&words(line), || false))
        );
    }
}

//! Asks an installed CLI about itself, which involves no model and spends nothing.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use trycore_base::http::without_credentials;
use trycore_base::process::Environment;
use trycore_base::process::scope::Keeper;

use crate::{Cli, Dialect, SessionSpec, Usage, drivers};

const PATIENCE: Duration = Duration::from_secs(20);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

impl Cli {
    /// None if the CLI is not installed or prints no version.
    pub async fn installed_version(&self, environment: &Environment) -> Option<String> {
        let program = self.locate(environment)?;
        let argv = [&[program.to_str()?.to_owned()], self.version_args.as_slice()].concat();
        let folder = std::env::temp_dir();
        version_in(&output(&Keeper::this_program(), &argv, &folder, environment).await?)
    }
}

/// The base URL that OpenCode's own files set for `model`, which a session does not reveal.
pub async fn configured_endpoint(spec: &SessionSpec, model: &str) -> Option<String> {
    if spec.agent.dialect != Dialect::OpenCode {
        return None;
    }
    let argv = [&spec.agent.program, "debug", "config"].map(str::to_owned);
    let config = output(&spec.keeper, &argv, &spec.folder, &spec.environment).await?;
    let config = serde_json::from_str(&config).ok()?;
    drivers::opencode_endpoint(&config, &spec.environment, model)
        .as_deref()
        .map(without_credentials)
}

/// What OpenCode has recorded for a session and its subagents since `since`. Over ACP it tells
/// only the tokens of its last reply, and the cost of the whole session.
///
/// `opencode export` would do without the table's layout, but loses what a pipe cannot take at once.
pub async fn recorded_usage(spec: &SessionSpec, session: &str, since: Timestamp) -> Option<Usage> {
    let sum = |member: &str| format!("total(data->>'$.{member}')");
    let query = format!(
        "SELECT {} + {} AS input, {} AS cached, {} + {} AS output, {} AS cost FROM message \
         WHERE time_created >= {} \
         AND session_id IN (SELECT id FROM session WHERE '{}' IN (id, parent_id))",
        sum("tokens.input"),
        sum("tokens.cache.write"),
        sum("tokens.cache.read"),
        sum("tokens.output"),
        sum("tokens.reasoning"),
        sum("cost"),
        since.as_millisecond(),
        session.replace('\'', "''"),
    );
    let argv = [&spec.agent.program, "db", &query, "--format=json", "--pure"].map(str::to_owned);
    let rows = output(&spec.keeper, &argv, &spec.folder, &spec.environment).await?;
    let [row]: [Value; 1] = serde_json::from_str(&rows).ok()?;
    let usage = Usage {
        input_tokens: row["input"].as_u64()?,
        cached_tokens: row["cached"].as_u64()?,
        output_tokens: row["output"].as_u64()?,
        // It records 0 for a model whose price it does not know.
        cost_usd: row["cost"].as_f64().filter(|cost| *cost > 0.0),
    };
    (usage.tokens() > 0).then_some(usage)
}

/// What a command prints on stdout, if it succeeds in time.
pub async fn output(
    keeper: &Keeper,
    argv: &[String],
    folder: &Path,
    environment: &Environment,
) -> Option<String> {
    let (mut scope, mut pipes) = keeper.spawn(argv, folder, environment).ok()?;
    drop(pipes.stdin);
    let (mut stdout, mut sink) = (pipes.stdout.take(MAX_OUTPUT_BYTES), tokio::io::sink());
    let mut printed = String::new();
    let finished = async {
        let read = stdout.read_to_string(&mut printed);
        tokio::try_join!(scope.wait(), read, tokio::io::copy(&mut pipes.stderr, &mut sink))
    };
    let (status, ..) = tokio::time::timeout(PATIENCE, finished).await.ok()?.ok()?;
    status.success().then_some(printed)
}

fn version_in(printed: &str) -> Option<String> {
    let mut words = printed.split_whitespace().map(|word| word.trim_matches(['v', '.', ',']));
    let is_dotted =
        |word: &&str| word.split('.').filter(|part| part.parse::<u32>().is_ok()).count() > 1;
    words.find(is_dotted).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn a_version_is_found_among_other_words() {
        assert_eq!(version_in("2.1.358 (Claude Code)\n").unwrap(), "2.1.358");
        assert_eq!(version_in("codex-cli v0.177.3-alpha.1.").unwrap(), "0.177.3-alpha.1");
        assert_eq!(version_in("2026.01.09-4f2a").unwrap(), "2026.01.09-4f2a");
        assert_eq!(version_in("usage: agent [options]"), None);
    }
}

//! The agent's ops as MCP tools on stdio, for when a sandbox keeps its shell from the socket.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::Object;
use trycore_base::loose;
use trycore_proto::call::{Call, Route};
use trycore_proto::local::Reply;
use trycore_worker::ops::{self, Op};

use super::relay;

const INSTRUCTIONS: &str = "These tools are the `trycore ops` commands. Claim a slice, build it \
    with tests, commit, and call done. Call next_step whenever you are unsure what to do.";

/// The exit codes of `ops` that are answers, not failures: queued while offline, and no work.
const ANSWERS: [u8; 3] = [0, 5, 7];

/// Serves until stdin ends.
pub async fn serve() -> Result<()> {
    let stdio = (tokio::io::stdin(), tokio::io::stdout());
    let running = Server.serve(stdio).await.map_err(|error| {
        Error::new(format!("no MCP session began: {error}")).hint(
            "An agent runs this command: add it with `claude mcp add trycore -- trycore mcp`.",
        )
    })?;
    running.waiting().await.map(drop).map_err(Error::new)
}

struct Server;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("trycore", trycore_proto::local::version()))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = catalogue().into_iter();
        let tools = tools.map(|(name, description, schema)| {
            let hints = hints(&name);
            Tool::new(name, description, schema).annotate(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !catalogue().iter().any(|(name, ..)| *name == request.name) {
            return Err(ErrorData::invalid_params(format!("no tool {}", request.name), None));
        }
        let reply = match parse(&request.name, request.arguments.unwrap_or_default()) {
            Ok(op) => tokio::task::spawn_blocking(move || run(op))
                .await
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
            Err(error) => Reply::failure(2, &format!("wrong arguments: {error}")),
        };
        Ok(result(reply).into())
    }
}

/// Codex wants a person's approval for a tool without these, and `codex exec` has nobody to ask. The
/// tools reach only the project and its hub, and lose nothing: `sync` keeps what it replaces.
fn hints(tool: &str) -> ToolAnnotations {
    let reads = matches!(tool, "status" | "mode" | "next_step");
    ToolAnnotations::new().read_only(reads).destructive(false).open_world(false)
}

/// Each tool's name, description and the schema of its arguments.
fn catalogue() -> Vec<(String, String, Object)> {
    let settings = SchemaSettings::default().with(|s| s.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<Op>().to_value();
    let tool = |variant: &Value| {
        let (name, arguments) = variant["properties"].as_object()?.iter().next()?;
        let mut arguments = arguments.as_object()?.clone();
        arguments.entry("properties").or_insert(json!({}));
        Some((name.clone(), loose::text(&variant["description"])?, arguments))
    };
    loose::items(&schema["oneOf"]).iter().filter_map(tool).collect()
}

fn parse(tool: &str, arguments: Object) -> serde_json::Result<Op> {
    serde_json::from_value(json!({ tool: arguments }))
}

fn run(op: Op) -> Reply {
    let body = serde_json::json!(ops::Request::from(op)).to_string().into_bytes();
    match Call::gather(Route::Ops, &["ops".to_owned()]) {
        Ok(call) => relay::deliver(Call { body, ..call }),
        Err(cause) => Route::Ops.unanswered(&cause),
    }
}

fn result(Reply { code, stdout, stderr }: Reply) -> CallToolResult {
    let ending = if code == 0 { String::new() } else { format!("(exit code {code})") };
    let content = vec![ContentBlock::text([stdout, stderr, ending].concat())];
    match ANSWERS.contains(&code) {
        true => CallToolResult::success(content),
        false => CallToolResult::error(content),
    }
}

//! The server on standard input and output. It has no connection to the daemon between calls.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::Context;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use stepin::requests::{ListInbox, ListReceipts};
use stepin::{AgentRecord, Page, Query, Request};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::asking::ask;
use super::reply::{self, Labels};
use super::tools::{self, ExecCall, HttpCall, ListCall};
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};

/// How long the calls that are left at the end have to withdraw their requests.
const CLOSING_TIME: Duration = Duration::from_secs(2);

type Call = RequestContext<RoleServer>;

struct Server {
    calls: TaskTracker,
}

pub fn serve() -> Ended {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve_until_closed());
    // A thread may still wait for input, or for a command that runs on.
    runtime.shutdown_background();
    served.map(|()| ExitAs::Done)
}

async fn serve_until_closed() -> anyhow::Result<()> {
    let (calls, closing) = (TaskTracker::new(), CancellationToken::new());
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signals, closing) = (signal(kind)?, closing.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| closing.cancel()) });
    }
    let streams = (stream(io::stdin())?, stream(io::stdout())?);
    match (Server { calls: calls.clone() }).serve_with_ct(streams, closing.clone()).await {
        Ok(service) => drop(service.waiting().await?),
        Err(ServerInitializeError::Cancelled | ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error).context("`stepin mcp` is for an MCP client to start"),
    }
    closing.cancel();
    calls.close();
    let _ = tokio::time::timeout(CLOSING_TIME, calls.wait()).await;
    Ok(())
}

/// Clients give pipes, sockets or files, and this reads and writes each of those.
fn stream(standard: impl AsFd) -> io::Result<tokio::fs::File> {
    Ok(std::fs::File::from(standard.as_fd().try_clone_to_owned()?).into())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("stepin", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Call,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        call: Call,
    ) -> Result<CallToolResponse, ErrorData> {
        let _open = self.calls.token();
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let reply = match &*request.name {
            "exec" => exec(arguments, &call).await,
            "http" => http(arguments, &call).await,
            "inbox" => list(arguments, |query| ListInbox { query }).await,
            "receipts" => list(arguments, |query| ListReceipts { query }).await,
            other => return Err(ErrorData::invalid_params(format!("no tool is {other}"), None)),
        };
        Ok(reply.unwrap_or_else(reply::of_error).into())
    }
}

async fn exec(arguments: Value, call: &Call) -> anyhow::Result<CallToolResult> {
    let exec: ExecCall = read(arguments)?;
    let labels = Labels { status: "exit status", stdout: "stdout" };
    ask(&exec.asking.id, exec.request()?, labels, call).await
}

async fn http(arguments: Value, call: &Call) -> anyhow::Result<CallToolResult> {
    let http: HttpCall = read(arguments)?;
    let labels = Labels { status: "HTTP status", stdout: "body" };
    ask(&http.asking.id, http.request()?, labels, call).await
}

async fn list<R: Request<Reply = Page<AgentRecord>>>(
    arguments: Value,
    request: fn(Query) -> R,
) -> anyhow::Result<CallToolResult> {
    let request = request(read::<ListCall>(arguments)?.query());
    Ok(reply::of_records(&spawn_blocking(|| Session::agent()?.call(request)).await??))
}

fn read<T: DeserializeOwned>(arguments: Value) -> anyhow::Result<T> {
    serde_json::from_value(arguments).context("the arguments do not fit this tool")
}

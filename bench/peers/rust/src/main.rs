//! A decision server on tonic, cedar-policy, regex and serde_json, to measure
//! sluice against. It is laid out as APF is: annotators, then a Cedar policy set
//! for each rule in turn, then effects. It knows only as much of the bundle
//! format as the benchmark's workloads use, and refuses the rest.

mod annotators;
mod audit;
mod body;
mod documents;
mod effects;
mod policy;
mod rules;

#[allow(dead_code, clippy::all, reason = "generated")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/wire.rs"));
}

use std::{env, net::SocketAddr, path::Path, thread};

use generated::openshell::middleware::v1 as wire;
use tokio::runtime;
use tonic::{Request, Response, Status, transport::Server};
use wire::supervisor_middleware_server::{SupervisorMiddleware, SupervisorMiddlewareServer};

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MAX_MESSAGE_BYTES: usize = 4_493_376;

struct Middleware {
    policy: policy::Policy,
    audit: audit::Log,
}

#[tonic::async_trait]
impl SupervisorMiddleware for Middleware {
    async fn evaluate_http_request(
        &self,
        request: Request<wire::HttpRequestEvaluation>,
    ) -> Result<Response<wire::HttpRequestResult>, Status> {
        let request = request.into_inner();
        let decide = || -> Result<_> {
            let (tool, result) = self.policy.decide(&request)?;
            self.audit.record(&request, tool.as_deref(), &result)?;
            Ok(Response::new(result))
        };
        decide().map_err(|error| Status::internal(error.to_string()))
    }
}

fn main() -> Result<()> {
    let [_, addr, bundle, audit_file] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: rust-peer ADDR BUNDLE AUDIT-FILE".into());
    };
    let middleware = Middleware {
        policy: policy::Policy::new(documents::read(Path::new(bundle))?)?,
        audit: audit::Log::open(Path::new(audit_file))?,
    };
    // On one core, the scheduler that shares nothing between threads is cheaper.
    let mut builder = match thread::available_parallelism()?.get() {
        1 => runtime::Builder::new_current_thread(),
        _ => runtime::Builder::new_multi_thread(),
    };
    builder.enable_all().build()?.block_on(serve(addr.parse()?, middleware))
}

async fn serve(addr: SocketAddr, middleware: Middleware) -> Result<()> {
    let service = SupervisorMiddlewareServer::new(middleware).max_decoding_message_size(MAX_MESSAGE_BYTES);
    Server::builder()
        .initial_stream_window_size(8 << 20)
        .initial_connection_window_size(16 << 20)
        .serve(addr, service)
        .await?;
    Ok(())
}

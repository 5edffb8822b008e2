//! The plugin process: handshake, gRPC routing and exit.

use std::convert::Infallible;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::server::{Grpc, UnaryService};
use tonic_prost::ProstCodec;

use crate::listener::{Listener, Stream};
use crate::process::{engine_exit, ignore_interrupts};
use crate::service::Service;
use crate::{Provider, ServeError, tls, wire};

const COOKIE_VARIABLE: &str = "TF_PLUGIN_MAGIC_COOKIE";
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const MAX_MESSAGE_BYTES: usize = 256 << 20;

type Response = http::Response<tonic::body::Body>;

pub fn started_by_engine() -> bool {
    std::env::var(COOKIE_VARIABLE).is_ok_and(|cookie| cookie == COOKIE)
}

/// Serves the provider until Terraform shuts it down or exits.
pub async fn serve(new_provider: impl FnOnce() -> Arc<dyn Provider>) -> Result<(), ServeError> {
    if std::env::var("PLUGIN_PROTOCOL_VERSIONS")
        .is_ok_and(|offered| !offered.split(',').any(|version| version == "6"))
    {
        return Err(ServeError::Protocol);
    }
    let (acceptor, certificate) =
        tls::acceptor(&std::env::var("PLUGIN_CLIENT_CERT").unwrap_or_default())?;
    let _ignored = ignore_interrupts()?;

    let listener = Listener::bind().await?;
    let address: String = listener.handshake_fields()?;
    let certificate = BASE64_STANDARD_NO_PAD.encode(certificate);
    writeln!(std::io::stdout(), "1|6|{address}|grpc|{certificate}")?;
    // The engine prepares its TLS handshake meanwhile.
    let provider: Arc<dyn Provider> = new_provider();

    let shutdown = CancellationToken::new();
    let mut orphaned = std::pin::pin!(engine_exit());
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                tokio::spawn(serve_connection(accepted?, acceptor.clone(), Service(provider.clone()), shutdown.clone()));
            }
            () = shutdown.cancelled() => return Ok(()),
            () = &mut orphaned => return Ok(()),
        }
    }
}

async fn serve_connection(
    stream: Box<dyn Stream>,
    acceptor: TlsAcceptor,
    service: Service,
    shutdown: CancellationToken,
) {
    let Ok(stream) = acceptor.accept(stream).await else {
        return;
    };
    let closing = CancellationToken::new();
    let handler = hyper::service::service_fn(|request| {
        let answer = route(request, service.clone(), closing.clone());
        async move { Ok::<_, Infallible>(answer.await) }
    });
    let connection =
        http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), handler);
    let grace = async {
        closing.cancelled().await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    };
    // After Shutdown, Terraform reads the reply and closes the connection. Exiting sooner would
    // look like a crash.
    tokio::select! {
        _ = connection => {}
        () = grace => {}
    }
    if closing.is_cancelled() {
        shutdown.cancel();
    }
}

async fn route(
    request: http::Request<Incoming>,
    service: Service,
    closing: CancellationToken,
) -> Response {
    let path = request.uri().path().to_owned();
    match path.strip_prefix("/tfplugin6.Provider/").unwrap_or(&path) {
        "GetProviderSchema" => unary(request, service, Service::schema).await,
        "ValidateProviderConfig" => unary(request, service, Service::validate_provider).await,
        "ConfigureProvider" => unary(request, service, Service::configure).await,
        "ValidateResourceConfig" => unary(request, service, Service::validate).await,
        "ValidateDataResourceConfig" => unary(request, service, Service::validate_data).await,
        "ReadDataSource" => unary(request, service, Service::read_data).await,
        "UpgradeResourceState" => unary(request, service, Service::upgrade).await,
        "MoveResourceState" => unary(request, service, Service::move_state).await,
        "ReadResource" => unary(request, service, Service::read).await,
        "PlanResourceChange" => unary(request, service, Service::plan).await,
        "ApplyResourceChange" => unary(request, service, Service::apply).await,
        "ImportResourceState" => unary(request, service, Service::import).await,
        "StopProvider" => unary(request, service, Service::stop).await,
        "GetFunctions" => unary(request, service, Service::functions).await,
        "CallFunction" => unary(request, service, Service::call_function).await,
        "ValidateEphemeralResourceConfig" => {
            unary(request, service, Service::validate_ephemeral).await
        }
        "OpenEphemeralResource" => unary(request, service, Service::open_ephemeral).await,
        "GetResourceIdentitySchemas" | "RenewEphemeralResource" | "CloseEphemeralResource" => {
            unary(request, service, empty_reply).await
        }
        "/plugin.GRPCController/Shutdown" => {
            closing.cancel();
            unary(request, service, empty_reply).await
        }
        _ => tonic::Status::unimplemented(path).into_http(),
    }
}

async fn empty_reply(_: Service, _: wire::Empty) -> wire::Empty {
    wire::Empty {}
}

async fn unary<Q, R, F>(
    request: http::Request<Incoming>,
    service: Service,
    method: fn(Service, Q) -> F,
) -> Response
where
    Q: prost::Message + Default + 'static,
    R: prost::Message + 'static,
    F: Future<Output = R> + Send + 'static,
{
    let mut grpc =
        Grpc::new(ProstCodec::<R, Q>::default()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    grpc.unary(Method(service, method), request).await
}

struct Method<Q, F>(Service, fn(Service, Q) -> F);

impl<Q, F: Future + Send + 'static> UnaryService<Q> for Method<Q, F> {
    type Response = F::Output;
    type Future = std::pin::Pin<
        Box<dyn Future<Output = Result<tonic::Response<F::Output>, tonic::Status>> + Send>,
    >;

    fn call(&mut self, request: tonic::Request<Q>) -> Self::Future {
        let reply = (self.1)(self.0.clone(), request.into_inner());
        Box::pin(async move { Ok(tonic::Response::new(reply.await)) })
    }
}

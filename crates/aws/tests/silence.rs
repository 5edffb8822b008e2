//! How long the provider's calls wait for an endpoint that never answers, on a simulated clock.

use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use eksward_aws::{Aws, CancellationToken, Error, Session, Settings, SharedHttpConnector};
use model::SecurityGroupId;
use tokio::time::Instant;

#[derive(Debug)]
struct Silence;

impl HttpConnector for Silence {
    fn call(&self, _: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(std::future::pending())
    }
}

async fn silent_account(stop: &CancellationToken) -> eksward_aws::Result<Aws> {
    let text = |text: &str| Some(text.to_owned());
    let settings = Settings {
        region: text("us-east-1"),
        access_key: text("unused"),
        secret_key: text("unused"),
        http_client: Some(SharedHttpConnector::new(Silence)),
        ..Settings::default()
    };
    let session: Session = Session::new(settings, stop.clone()).await?;
    session.in_region("us-east-1").await
}

#[tokio::test(start_paused = true)]
async fn a_call_gives_up_after_two_minutes() {
    let aws: Aws = silent_account(&CancellationToken::new()).await.unwrap();
    let start = Instant::now();
    let error: String = aws.find_cluster("main").await.unwrap_err().to_string();
    assert!(error.contains("did not respond for 60 seconds"), "{error}");
    assert_eq!(start.elapsed().as_secs(), 120);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_every_read_after_one_second_but_awaits_a_write() {
    let stop = CancellationToken::new();
    let aws: Aws = silent_account(&stop).await.unwrap();
    let start = Instant::now();
    let reads = async {
        for _ in 0..3 {
            assert!(matches!(
                aws.find_cluster("main").await,
                Err(Error::Stopped)
            ));
        }
        start.elapsed().as_secs()
    };
    let write = async {
        let group = SecurityGroupId("sg-1".to_owned());
        assert!(matches!(
            aws.delete_group(&group).await,
            Err(Error::Stopped)
        ));
        start.elapsed().as_secs()
    };
    let interrupt = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        stop.cancel();
    };
    assert_eq!(tokio::join!(reads, write, interrupt), (6, 60, ()));
}

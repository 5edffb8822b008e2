//! Starts servers and engines on loopback. None of them inherits the user's environment.

mod access;
mod account;
pub mod api_models;
mod audit;
mod aws;
mod config;
mod journey;
pub mod kubernetes;
mod terminal;
mod tools;
mod workspace;

pub use testkit::client::VPC;
pub use testkit::servers::Moto;
pub use testkit::xml::texts;
pub use testkit::{Output, repository, role, wait_until};

pub use self::aws::Aws;
pub use account::Account;
pub use config::{BASTION, CI, access_set, admin_entry, cluster, entry, node_group, rule_set};
pub use journey::Journey;
pub use terminal::on_a_terminal;
pub use tools::{Engine, binary, eksward, python, start_moto, tool};
pub use workspace::{REQUIRED_PROVIDERS, Workspace, mirror};

/// Makes a test for each engine out of each function.
macro_rules! under_both_engines {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn opentofu() {
                super::$test(crate::harness::Engine::OpenTofu);
            }

            #[test]
            fn terraform() {
                super::$test(crate::harness::Engine::Terraform);
            }
        }
    )+};
}

//! Tests that run the real OpenTofu and Terraform against the sandbox. Run them with `cargo xtask test`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[macro_use]
mod harness;

#[path = "../crates/eksward/tests/commands/kubernetes.rs"]
#[expect(dead_code, reason = "the commands' tests use the rest")]
mod kubernetes;

mod acceptance;
mod access_sets;
mod bad_input;
mod cluster;
mod guard;
mod hashicorp;
mod migration;
mod node_group;
mod parity;
mod provider_config;
mod rule_sets;
mod same_verdicts;
mod security_group;
mod sensitive;
mod setup_commands;

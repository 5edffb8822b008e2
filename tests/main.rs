//! Tests that run the real OpenTofu and Terraform against the sandbox. Run them with `cargo xtask test`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[macro_use]
mod harness;

mod acceptance;
mod bad_input;
mod cluster;
mod guard;
mod hashicorp;
mod node_group;
mod parity;
mod provider_config;
mod rule_sets;
mod same_verdicts;
mod security_group;
mod setup_commands;

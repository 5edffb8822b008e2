//! The `eksward` command. When Terraform or OpenTofu starts it, it serves as the provider instead.

// These macros panic on a closed pipe. `output` does not.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod commands;
mod input;
mod logging;
mod output;
mod render;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    access, adopt, check, completions, demo, explain, install, migrate, reach, sandbox, smoke,
};
use crate::render::error::error_text;
use crate::render::text::printable_lines;

/// Much of eksward's time goes to small allocations, and musl's allocator is slow at those.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Exit status for "could not run". 1 is kept for a negative answer.
const COULD_NOT_RUN: u8 = 2;

/// EKS under OpenTofu or Terraform, with mistakes in the network, roles and access caught before apply.
#[derive(Parser)]
#[command(name = "eksward", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each call to AWS, retry and wait to standard error
    #[arg(short, long, global = true, display_order = 900)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Say whether a planned or running cluster will work, and who loses access
    Check(check::Args),
    /// Print what a finding means and how to fix it
    Explain {
        /// A finding's id, such as nodes-to-api. Without an id, all findings are listed
        id: Option<String>,
    },
    /// Put the provider where OpenTofu and Terraform find it
    Install {
        /// A filesystem mirror to install into [default: ~/.terraform.d/plugins, or %APPDATA%\terraform.d\plugins on Windows]
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Print the script that completes eksward's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Run a local stand-in for AWS, and print the environment variables that point at it
    Sandbox {
        /// The port on 127.0.0.1 [default: any free one]
        #[arg(long)]
        port: Option<u16>,
        /// A moto server that answers for every service but EKS
        #[arg(long, value_name = "URL")]
        upstream: Option<String>,
    },
    /// Build a private cluster on the sandbox with Terraform or OpenTofu, and watch eksward refuse mistakes
    Demo {
        /// The OpenTofu or Terraform binary [default: tofu or terraform on PATH]
        #[arg(long, value_name = "PATH")]
        engine: Option<PathBuf>,
    },
    /// Turn aws-auth into access entries, and report what happens to each mapping. Changes nothing
    Migrate(migrate::Args),
    /// Write configuration that takes over a running cluster, a security group or the resources in a state. Changes nothing
    Adopt(adopt::Args),
    /// Show who has which access to a cluster, across aws-auth, access entries, policies and RBAC
    Access(access::Args),
    /// Say whether traffic gets from a source to a destination, and which rules and routes decide that
    Reach(reach::Args),
    /// Try eksward on a small real cluster in your AWS account, then destroy it. States the cost and asks first
    SmokeTest(smoke::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = run().await;
    output::erase_status();
    outcome.unwrap_or_else(|error| {
        output::print_to_stderr(&format!(
            "error: {}\n",
            printable_lines(&error_text(&error))
        ));
        ExitCode::from(COULD_NOT_RUN)
    })
}

async fn run() -> anyhow::Result<ExitCode> {
    // A provisioner may run a command in Terraform's environment, so any argument means a command.
    if tfplugin::started_by_engine() && std::env::args_os().len() == 1 {
        logging::start_for_provider();
        tfplugin::serve(|| Arc::new(provider::Eksward::default())).await?;
        // The engine waits for this exit three times in a plan, and no task is left that must finish.
        std::process::exit(0);
    }
    let cli = Cli::parse();
    logging::start_for_command(cli.verbose);
    match cli.command {
        Command::Check(args) => return check::run(args).await,
        Command::Explain { id } => explain::run(id.as_deref())?,
        Command::Install { dir } => install::run(dir)?,
        Command::Completions { shell } => completions::run(shell, Cli::command())?,
        Command::Sandbox { port, upstream } => sandbox::run(port, upstream).await?,
        Command::Demo { engine } => demo::run(engine).await?,
        Command::Migrate(args) => return migrate::run(args).await,
        Command::Adopt(args) => adopt::run(args).await?,
        Command::Access(args) => return access::run(args).await,
        Command::Reach(args) => return reach::run(args).await,
        Command::SmokeTest(args) => return smoke::run(args).await,
    }
    Ok(ExitCode::SUCCESS)
}

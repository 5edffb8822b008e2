//! `cargo xtask`: the project's commands, each of which first installs the tools that it needs.

use std::process::Command;

use anyhow::{Result, bail};
use testkit::repository;
use xtask::cargo::debug_binary;
use xtask::flags::Flags;
use xtask::process::run;
use xtask::tools::Tools;
use xtask::{bench, bench_check, dist, testing};

const USAGE: &str = "usage: cargo xtask COMMAND
  demo             build a private cluster on the sandbox with OpenTofu
  test [ARGS]      run every test; ARGS go to `cargo test`
  campaign         run generated changes under faults: [--sequences 10000] [--seed 0]
  fuzz [ROUNDS]    fuzz the parsers with fresh seeds; 100 rounds unless told
  smoke [ARGS]     build and destroy a small real cluster in your AWS account; it asks first
  bench            time plans against hashicorp/aws: [--rules 0,500,5000] [--entries 500] [--clusters 50]
                   [--latency 0,30] [--styles FOLDERS] [--limit 600] [--runs 7] [--binary PATH]
  dist [--verify]  build the release archive [--target TRIPLE | --binary PATH], and try it as a new user
  bench-check      measure `eksward check` against trivy, and on large plans: [BINARY] [--only trivy|sizes|networks|fleet]
  fmt [-check]     format the configurations with OpenTofu
  docs             write the reference pages from the schema";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((command, rest)) = arguments.split_first() else {
        bail!(USAGE)
    };
    let tools = Tools::in_folder(repository().join(".tools"));
    match command.as_str() {
        "demo" => with_engine("demo", &tools, rest),
        "smoke" => with_engine("smoke-test", &tools, rest),
        "test" => testing::test(&tools, rest),
        "campaign" => testing::campaign(&Flags::parse(rest, &["--sequences", "--seed"])?),
        "fuzz" => testing::fuzz(&tools, rest),
        "bench" => bench::bench(&tools, &Flags::parse(rest, &bench::FLAGS)?),
        "dist" => dist::dist(&tools, rest),
        "bench-check" => bench_check::bench(&tools, rest),
        "fmt" => {
            let mut tofu = Command::new(tools.opentofu()?);
            run(tofu
                .args(["fmt", "-recursive", "-diff"])
                .args(rest)
                .args(["bench", "examples", "modules", "crates/e2e"])
                .current_dir(repository()))
        }
        "docs" => testing::write_docs(),
        _ => bail!(USAGE),
    }
}

fn with_engine(command: &str, tools: &Tools, arguments: &[String]) -> Result<()> {
    let tofu = tools.opentofu()?;
    run(Command::new(debug_binary()?)
        .current_dir(repository())
        .args([command, "--engine"])
        .arg(tofu)
        .args(arguments))
}

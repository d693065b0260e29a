//! The arguments, and their help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

const EXIT_STATUS: &str = "\
Exit status:
  0  success, perhaps with warnings
  1  findings, such as an invalid registry
  2  the command could not run";

/// Turns one YAML registry of Redis keys, channels and streams into typed Rust and an inventory.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = EXIT_STATUS)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,

    /// The registry [default: schema/registry.yaml, here or in the nearest folder above]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common options")]
    pub registry: Option<PathBuf>,

    /// How to print the result
    #[arg(
        long,
        global = true,
        value_enum,
        default_value_t,
        ignore_case = true,
        help_heading = "Common options"
    )]
    pub format: Style,

    /// Exit with 1 on warnings too
    #[arg(long, global = true, help_heading = "Common options")]
    pub deny_warnings: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Style {
    #[default]
    Human,
    Github,
    Json,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write a small registry to start from, and its schema for editors
    #[command(after_help = "Examples:\n  keyplan init\n  keyplan init --registry redis/keys.yaml")]
    Init,

    /// Report every error and lint in the registry
    #[command(
        after_help = "Examples:\n  keyplan check\n  keyplan check --deny-warnings --format github"
    )]
    Check,

    /// Write the Rust and the inventory
    #[command(
        after_help = "Examples:\n  keyplan gen\n  keyplan gen --check\n  keyplan gen --rust src/keys.rs --markdown docs/redis.md"
    )]
    Gen(Gen),

    /// Say which entry owns a key, and check a value against it
    #[command(
        after_help = "Examples:\n  keyplan explain user:u_42:flux\n  keyplan explain --channel chat:u_42:broadcast --value message.json\n  printf 120 | keyplan explain user:u_42:flux --value -"
    )]
    Explain(Explain),

    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  keyplan completions bash > ~/.local/share/bash-completion/completions/keyplan"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct Gen {
    /// Write nothing, and fail if an output is out of date
    #[arg(long)]
    pub check: bool,

    /// Where the Rust goes. With this or --markdown, the registry's `output` is not used
    #[arg(long, value_name = "FILE")]
    pub rust: Option<PathBuf>,

    /// Where the inventory goes
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Explain {
    /// The key, or the channel
    pub key: String,

    /// Look among the channels
    #[arg(long)]
    pub channel: bool,

    /// Also validate this stored value, member or message; `-` is standard input.
    /// For a hash or a stream entry, give a JSON object of its fields
    #[arg(long, value_name = "FILE")]
    pub value: Option<PathBuf>,
}

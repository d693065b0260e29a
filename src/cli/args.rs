//! The arguments, and their help.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::Error;
use crate::tools::audit::AUDITOR;
use crate::tools::live::Deployment;

const EXIT_STATUS: &str = "\
Exit status:
  0  success, perhaps with warnings
  1  findings, such as an invalid registry
  2  the command could not run";

/// Turns one YAML registry of Redis keys, channels and streams into typed code and an inventory.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = EXIT_STATUS)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,

    /// The registry [default: schema/registry.yaml, here or in the nearest folder above]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common options")]
    pub registry: Option<PathBuf>,

    /// How to print the result; `markdown` is for diff and audit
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
    Markdown,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write a registry to start from, and its schema for editors
    #[command(
        after_help = "Examples:\n  keyplan init\n  keyplan init --registry redis/keys.yaml\n  keyplan init --from-source src\n  keyplan init --from redis://127.0.0.1:6379"
    )]
    Init(Init),

    /// Print the `types` for a JSON Schema, and name each thing that they cannot carry over
    #[command(after_help = "Example:\n  keyplan import order.schema.json > schema/order.yaml")]
    Import {
        /// A JSON Schema, as zod, pydantic, TypeBox or schemars export it
        file: PathBuf,
    },

    /// Report every error and lint in the registry
    #[command(
        after_help = "Examples:\n  keyplan check\n  keyplan check --deny-warnings --format github"
    )]
    Check,

    /// Write the Rust, the TypeScript, the Python and the inventory
    #[command(
        after_help = "Examples:\n  keyplan gen\n  keyplan gen --check\n  keyplan gen --rust src/keys.rs --markdown docs/redis.md\n  keyplan gen --typescript web/src/keys.ts"
    )]
    Gen(Gen),

    /// Say which entry owns a key, and check a value against it
    #[command(
        after_help = "Examples:\n  keyplan explain user:u_42:flux\n  keyplan explain --channel chat:u_42:broadcast --value message.json\n  printf 120 | keyplan explain user:u_42:flux --value -"
    )]
    Explain(Explain),

    /// Say whether a change to the registry is safe to deploy, and in which order
    #[command(
        after_help = "Examples:\n  keyplan diff --against origin/main\n  keyplan diff --against old.yaml --format markdown"
    )]
    Diff(Against),

    /// Find source code that goes around the generated helpers
    #[command(
        after_help = "Examples:\n  keyplan scan\n  keyplan scan src tests --format github\n  keyplan scan --write-baseline"
    )]
    Scan(Scan),

    /// Print the ACL that returns a service its declared keys and commands, and no more
    #[command(
        after_help = "Examples:\n  keyplan acl api\n  keyplan acl api --param env=prod | redis-cli | tee /dev/stderr | grep -qx OK"
    )]
    Acl {
        /// A name under `services`
        service: String,
        /// Print only the rules, for a host that takes an access string
        #[arg(long)]
        rules: bool,
        #[command(flatten)]
        prefix: PrefixParams,
    },

    /// Compare a running Redis with the registry. It only reads
    #[command(
        after_help = format!("Examples:\n  keyplan audit --url redis://127.0.0.1:6379\n  REDIS_URL=rediss://user:password@host keyplan audit --rate 5000\n\nA user that may do all of it, and change no data:\n  ACL SETUSER auditor on >password {AUDITOR}")
    )]
    Audit(Audit),

    /// Serve an editor with the Language Server Protocol, on standard input and output
    #[command(after_help = "Example:\n  keyplan lsp")]
    Lsp,

    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  keyplan completions bash > ~/.local/share/bash-completion/completions/keyplan"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct Init {
    /// Draft the registry from the keys in this Redis. It only reads
    #[arg(long, value_name = "URL")]
    pub from: Option<String>,

    /// Draft the registry from the keys that this source builds [default: .]
    #[arg(long, value_name = "PATH", num_args = 0.., default_missing_value = ".")]
    pub from_source: Vec<PathBuf>,

    /// Also copy text that few keys share, and field names that few values share
    #[arg(long, requires = "from")]
    pub show_keys: bool,

    /// Read at most this many keys a second
    #[arg(long, value_name = "KEYS", requires = "from")]
    pub rate: Option<NonZeroU32>,

    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
pub(super) struct Scan {
    /// Files and folders
    #[arg(default_value = ".")]
    pub paths: Vec<PathBuf>,

    /// Record today's findings, so that only new ones fail
    #[arg(long)]
    pub write_baseline: bool,
}

#[derive(Args)]
pub(super) struct Gen {
    /// Write nothing, and fail if an output is out of date
    #[arg(long)]
    pub check: bool,

    /// Where the Rust goes. If any output is given here, the registry's `output` is not used
    #[arg(long, value_name = "FILE")]
    pub rust: Option<PathBuf>,

    /// Where the TypeScript goes
    #[arg(long, value_name = "FILE")]
    pub typescript: Option<PathBuf>,

    /// Where the Python goes
    #[arg(long, value_name = "FILE")]
    pub python: Option<PathBuf>,

    /// Generate only the code that this service uses
    #[arg(long, value_name = "NAME")]
    pub service: Option<String>,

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

#[derive(Args)]
pub(super) struct Against {
    /// The old registry: a git revision, or a file. A branch stands for its merge base
    #[arg(long, value_name = "REVISION|FILE")]
    pub against: String,

    /// Which changes make the exit status 1, unless the registry accepts them
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub fail_on: FailOn,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum FailOn {
    /// Those that are breaking or lossy, or that must wait for an earlier step
    #[default]
    #[value(alias = "lossy")]
    Breaking,
    /// Also those that need a deploy order
    Ordered,
    /// None
    Never,
}

#[derive(Args)]
pub(super) struct PrefixParams {
    /// The value of a parameter in the registry's prefix
    #[arg(long = "param", value_name = "NAME=VALUE")]
    pub params: Vec<String>,
}

#[derive(Args)]
pub(super) struct Audit {
    /// The server, any node of a cluster, or a Sentinel
    #[arg(long, env = "REDIS_URL", hide_env_values = true)]
    pub url: String,

    /// Read at most this many keys a second
    #[arg(long, value_name = "KEYS")]
    pub rate: Option<NonZeroU32>,

    /// Print sample keys, which may hold personal data
    #[arg(long)]
    pub show_keys: bool,

    #[command(flatten)]
    pub prefix: PrefixParams,

    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct Connection {
    /// For TLS: trust the authorities in this PEM file, and not the system's
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,

    /// For TLS: the client's certificate, as PEM
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,

    /// For TLS: the private key of --cert, as PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,

    /// Which primary to read, if the URL names a Sentinel that watches several
    #[arg(long, value_name = "NAME")]
    primary: Option<String>,

    /// The Sentinel's own password, if it is not the one in the URL
    #[arg(
        long,
        value_name = "PASSWORD",
        env = "KEYPLAN_SENTINEL_PASSWORD",
        hide_env_values = true
    )]
    sentinel_password: Option<String>,
}

impl Connection {
    pub fn open(&self, url: &str) -> Result<Deployment, Error> {
        let mut settings = keyplan_runtime::Settings::server(url);
        if let Some(path) = &self.cacert {
            settings = settings.ca_file(path);
        }
        if let (Some(cert), Some(key)) = (&self.cert, &self.key) {
            settings = settings.client_certificate(cert, key);
        }
        if let Some(password) = &self.sentinel_password {
            settings = settings.sentinel_password(password);
        }
        Deployment::connect(&settings, self.primary.as_deref())
    }
}

//! The GitHub action. Its steps are read from `action.yml`, and run as a runner would run them.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::support::{Project, ROOT, Run};

const ACTION: &str = include_str!("../../action.yml");
const REGISTRY: &str = "version: 1\nname: shop\nentries:\n  \
    cart: { role: kv, key: 'shop:cart:{id}', value: u32, ttl: 1h }\n";
const NEW_ENTRY: &str = "  seen: { role: kv, key: 'shop:seen:{id}', value: u32, ttl: 1h }\n";
const HAND_WRITTEN: &str = "fn key(id: u32) -> String { format!(\"shop:cart:{id}\") }\n";

type Settings<'a> = &'a [(&'a str, &'a str)];

fn field<'a>(yaml: &'a str, name: &str) -> Option<&'a str> {
    yaml.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(": "))
}

/// A repository in `origin`, and a runner with its checkout in `work`.
struct Ci(Project);

impl Ci {
    /// `main` has a registry and what it generates. The branch `change` is checked out.
    fn new() -> Self {
        let ci = Self(Project::empty());
        ci.0.write("origin/README.md", "");
        ci.git("origin", "init -b main");
        ci.commit();
        ci.declare(REGISTRY);
        ci.git("origin", "switch -c change");
        ci
    }

    fn command(&self, program: &str, folder: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_keyplan")).parent().unwrap().display();
        let mut command = Command::new(program);
        command.current_dir(self.0.path(folder)).env_clear();
        command.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        command
    }

    fn git(&self, folder: &str, arguments: &str) -> String {
        let mut git = self.command("git", folder);
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
        Run::of(git.args(arguments.split(' '))).exits(0).stdout.trim().to_owned()
    }

    fn commit(&self) {
        self.git("origin", "add -A");
        self.git("origin", "commit --allow-empty -m change");
    }

    fn declare(&self, registry: &str) {
        self.0.write("origin/schema/registry.yaml", registry);
        Run::of(self.command("keyplan", "origin").arg("gen")).exits(0);
        self.commit();
    }

    /// A new shallow checkout of one commit.
    fn check_out(&self, revision: &str) -> String {
        let commit = self.git("origin", &format!("rev-parse {revision}"));
        let _ = std::fs::remove_dir_all(self.0.path("work"));
        self.git("", "init work");
        self.git("work", "remote add origin ../origin");
        self.git("work", &format!("fetch --no-tags --depth=1 origin {commit}"));
        self.git("work", "checkout FETCH_HEAD");
        commit
    }

    /// Runs a step. `settings` has the runner's variables, and the values of expressions.
    fn step(&self, id: &str, settings: Settings) -> Run {
        let step = ACTION.split("\n\n").find(|step| field(step, "- id") == Some(id)).unwrap();
        let values: HashMap<_, _> = settings.iter().copied().collect();
        let evaluate = |text: &str| {
            let name = text.strip_prefix("${{ ")?.strip_suffix(" }}")?;
            let default = name.strip_prefix("inputs.").map(|input| {
                let declared = ACTION.split_once(&format!("\n  {input}:\n")).unwrap().1;
                field(declared, "default").unwrap().trim_matches('"')
            });
            Some(values.get(name).copied().or(default).unwrap_or_default())
        };
        let folder = field(step, "working-directory").and_then(evaluate).unwrap_or(".");
        let mut bash = self.command("bash", &format!("work/{folder}"));
        bash.args(["-eo", "pipefail", "-c", field(step, "run").unwrap()]);
        for name in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
            bash.env(name, self.0.write(name, "").path(name));
        }
        bash.env("GITHUB_ACTION_PATH", ROOT).env("GITHUB_WORKSPACE", self.0.path("work"));
        bash.env("RUNNER_TEMP", self.0.path(""));
        bash.envs(values.iter().filter(|(name, _)| !name.contains('.')));
        let pairs = step.lines().filter_map(|line| line.strip_prefix("        ")?.split_once(": "));
        Run::of(bash.envs(pairs.map(|(name, value)| (name, evaluate(value).unwrap()))))
    }

    fn event(&self, name: &str, reference: &str, revision: &str, settings: Settings) -> Run {
        let commit = self.check_out(revision);
        let event = [
            ("GITHUB_EVENT_NAME", name),
            ("GITHUB_REF", reference),
            ("GITHUB_SHA", &commit),
            ("github.event.repository.default_branch", "main"),
        ];
        self.step("run", &[&event, settings].concat())
    }

    /// Runs on the trial merge of `change` into `main`.
    fn pull_request(&self, settings: Settings) -> Run {
        self.git("origin", "switch -C merge main");
        self.git("origin", "merge --no-ff -m merge change");
        self.git("origin", "switch change");
        let settings = [&[("GITHUB_BASE_REF", "main")], settings].concat();
        self.event("pull_request", "refs/pull/1/merge", "merge", &settings)
    }

    fn output(&self, name: &str) -> String {
        let outputs = self.0.read("GITHUB_OUTPUT");
        let value = outputs.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().to_owned()
    }

    /// The commands that the summary reports as failed.
    fn failed(&self) -> String {
        let summary = self.0.read("GITHUB_STEP_SUMMARY");
        let names =
            summary.lines().filter_map(|line| line.strip_prefix("❌ `keyplan ")?.split('`').next());
        names.collect::<Vec<_>>().join(" ")
    }
}

fn breaking() -> String {
    REGISTRY.replace("value: u32", "structure: set, value: u32")
}

#[test]
fn a_clean_change_passes_without_fetching_the_history() {
    let ci = Ci::new();
    ci.declare(&format!("{REGISTRY}{NEW_ENTRY}"));
    ci.pull_request(&[]).exits(0).says("verdict: safe (1 safe)");
    assert_eq!(ci.output("verdict"), "safe");
    let summary = ci.0.read("GITHUB_STEP_SUMMARY");
    assert!(summary.contains("`seen`") && summary == ci.0.read(&ci.output("report")), "{summary}");
    assert_eq!(ci.git("work", "rev-parse --is-shallow-repository"), "true");
    assert_eq!(ci.git("work", "status --porcelain"), "");
}

#[test]
fn a_stale_generated_file_fails_unless_gen_is_left_out() {
    let ci = Ci::new();
    ci.0.write("origin/schema/registry.yaml", format!("{REGISTRY}{NEW_ENTRY}"));
    ci.commit();
    ci.pull_request(&[]).exits(1).says("::error file=src/keys.rs,");
    assert_eq!((ci.failed().as_str(), ci.output("verdict").as_str()), ("gen", "safe"));
    ci.pull_request(&[("inputs.commands", "check scan diff")]).exits(0);
}

#[test]
fn a_hand_written_key_fails_where_scan_looks() {
    let ci = Ci::new();
    ci.0.write("origin/old code/cart.rs", HAND_WRITTEN);
    ci.commit();
    ci.pull_request(&[]).exits(1).says("::error file=old code/cart.rs,line=1,");
    assert_eq!(ci.failed(), "scan");
    ci.pull_request(&[("inputs.scan-paths", "src")]).exits(0);
    ci.pull_request(&[("inputs.scan-paths", "src\nold code\n")]).exits(1).says("stray-key");
}

#[test]
fn a_breaking_change_fails_until_it_is_accepted() {
    let ci = Ci::new();
    ci.declare(&breaking());
    ci.pull_request(&[]).exits(1).says("::error file=schema/registry.yaml,");
    assert_eq!((ci.failed().as_str(), ci.output("verdict").as_str()), ("diff", "breaking"));
    ci.pull_request(&[("inputs.fail-on", "never")]).exits(0);

    let report = ci.0.read(&ci.output("report"));
    let lines = report.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    ci.declare(&(breaking() + &lines.replace("<why this is fine>", "No cart is stored yet.")));
    ci.pull_request(&[]).exits(0);
    assert_eq!(ci.output("verdict"), "accepted");
}

#[test]
fn every_command_reports_and_no_annotation_is_repeated() {
    let ci = Ci::new();
    ci.0.write("origin/schema/registry.yaml", breaking() + "types: { Unused: { type: u8 } }\n");
    ci.0.write("origin/src/cart.rs", HAND_WRITTEN);
    ci.commit();
    let run = ci.pull_request(&[("inputs.deny-warnings", "true")]).exits(1);
    assert_eq!(ci.failed(), "check gen scan diff");
    assert_eq!(run.stdout.matches("::warning ").count(), 1, "{run:?}");
    run.says("unused-type").says("stale-output").says("stray-key").says("verdict: breaking");
}

#[test]
fn each_event_has_its_base() {
    let ci = Ci::new();
    let start = ci.git("origin", "rev-parse main");
    ci.declare(&breaking());
    ci.commit();
    ci.git("origin", "switch main");
    ci.declare(&format!("{REGISTRY}{NEW_ENTRY}"));
    ci.git("origin", "tag deployed");
    let previous = ci.git("origin", "rev-parse change~");
    let run = |name, reference, settings: Settings| ci.event(name, reference, "change", settings);

    // What `main` has gained does not look removed, and the last commit hides nothing.
    let before = [("github.event.before", previous.as_str())];
    let own_head = [("GITHUB_BASE_REF", "main"), ("GITHUB_SHA", "the trial merge")];
    for run in [
        run("pull_request", "refs/pull/1/merge", &own_head),
        run("push", "refs/heads/change", &before),
        run("push", "refs/heads/main", &[("github.event.before", &start)]),
        run("merge_group", "refs/heads/queue", &[("github.event.merge_group.base_sha", &start)]),
        run("workflow_dispatch", "refs/heads/change", &[]),
    ] {
        run.exits(1).says("verdict: breaking (1 breaking)");
    }
    run("push", "refs/heads/main", &before).exits(0).says("nothing changes");
    run("push", "refs/heads/main", &[("inputs.base", "deployed")]).says("1 breaking, 1 lossy");

    let [none, lost] = ["0", "1"].map(|digit| digit.repeat(40));
    run("push", "refs/heads/main", &[("github.event.before", &none)]).exits(0).says("first push");
    assert_eq!(ci.output("verdict"), "");
    run("push", "refs/heads/main", &[("github.event.before", &lost)]).exits(1).says("cannot fetch");
}

#[test]
fn a_registry_that_the_base_lacks_is_new() {
    let ci = Ci::new();
    ci.git("origin", "branch -f main main~");
    ci.pull_request(&[]).exits(0).says("verdict: safe (1 safe)");
}

#[test]
fn inputs_are_text_and_never_shell() {
    let (ci, name) = (Ci::new(), "$(touch x) 'a' *.yaml");
    ci.0.write(&format!("origin/an app/{name}"), REGISTRY.replace("name: shop", "name: app"));
    ci.0.write("origin/an app/cart.rs", HAND_WRITTEN);
    ci.commit();
    let inputs = [("inputs.working-directory", "an app"), ("inputs.registry", name)];
    ci.pull_request(&inputs).exits(1).says("::error file=an app/cart.rs,");
    assert_eq!((ci.failed().as_str(), ci.output("verdict").as_str()), ("gen scan", "safe"));
    assert_eq!(ci.git("work", "status --porcelain"), "");

    ci.pull_request(&[("inputs.commands", "chek")]).exits(1).says("not chek");
    ci.pull_request(&[("inputs.deny-warnings", "yes")]).exits(1).says("true or false");
    ci.pull_request(&[("inputs.base", "--help")]).exits(1).says("neither a file nor a revision");
}

#[test]
fn the_cache_key_follows_the_source_and_the_platform() {
    let ci = Ci(Project::empty());
    let script = std::fs::read(format!("{ROOT}/scripts/action/cache-key")).unwrap();
    ci.0.write("work/scripts/action/cache-key", script).write("work/src/a.rs", "1");
    let source = ci.0.path("work");
    let key = |arch| {
        let path = ("GITHUB_ACTION_PATH", source.to_str().unwrap());
        ci.step("binary", &[path, ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", arch)]).exits(0);
        assert_eq!(ci.0.read("GITHUB_PATH"), ci.output("folder") + "/bin\n");
        ci.output("key")
    };
    let first = key("X64");
    ci.0.write("work/target/keyplan", "");
    assert_eq!(key("X64"), first);
    assert_ne!(key("ARM64"), first);
    ci.0.write("work/src/a.rs", "2");
    let edited = key("X64");
    std::fs::rename(source.join("src/a.rs"), source.join("src/b.rs")).unwrap();
    assert!(edited != first && key("X64") != edited);
}

#[test]
fn every_finding_has_its_place_in_the_log_and_the_summary() {
    let ci = Ci::new();
    let functions: String =
        (0..12).map(|n| HAND_WRITTEN.replace("fn key", &format!("fn k{n}"))).collect();
    ci.0.write("origin/src/a,b%.rs", functions);
    ci.commit();
    let run = ci.pull_request(&[]).exits(1);
    let summary = ci.0.read("GITHUB_STEP_SUMMARY");
    for line in 1..=12 {
        let place = format!("src/a,b%.rs:{line}:");
        assert!(run.stdout.contains(&format!("\n  at {place}")), "{run:?}");
        assert!(summary.contains(&format!("\n    {place}")), "{summary}");
    }
}

#[test]
fn other_actions_are_pinned_by_hash() {
    let used: Vec<_> = ACTION.lines().filter_map(|line| line.split_once("uses: ")).collect();
    assert_eq!(used.len(), 2);
    for (_, action) in used {
        let revision = action.split(['@', ' ']).nth(1).unwrap();
        assert!(revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit()));
    }
}

#[test]
fn a_checkout_of_another_owner_is_compared() {
    let ci = Ci::new();
    ci.declare(&breaking());
    // Git then distrusts every repository, so the user's own settings must trust the remote.
    let home = ci.0.path("").canonicalize().unwrap();
    let settings = format!("[safe]\ndirectory = \"{}/origin/.git\"\n", home.display());
    ci.0.write(".gitconfig", &settings);
    let container = [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"), ("HOME", home.to_str().unwrap())];
    ci.pull_request(&container).exits(1).says("verdict: breaking");
    assert_eq!(ci.0.read(".gitconfig"), settings);
}

#[test]
fn a_checkout_of_the_base_is_refused() {
    let ci = Ci::new();
    ci.declare(&breaking());
    let [base, head] =
        ["main", "change"].map(|name| ci.git("origin", &format!("rev-parse {name}")));
    let pull = [
        ("GITHUB_BASE_REF", "main"),
        ("github.event.pull_request.base.sha", &base),
        ("github.event.pull_request.head.sha", &head),
    ];
    for event in ["pull_request_target", "pull_request", "issue_comment", "workflow_run"] {
        ci.event(event, "refs/heads/main", "main", &pull).exits(1).says("checked out the base");
        assert_eq!(ci.output("verdict"), "");
    }
    ci.event("pull_request_target", "refs/heads/main", "change", &pull).says("verdict: breaking");
}

#[test]
fn a_runner_without_rust_is_told_what_to_add() {
    let project = Project::empty();
    let mut bash = Command::new("/bin/bash");
    bash.arg(format!("{ROOT}/scripts/action/build")).env_clear().env("PATH", project.path(""));
    Run::of(&mut bash).exits(1).says("::error title=keyplan::").says("installs Rust 1.95");
}

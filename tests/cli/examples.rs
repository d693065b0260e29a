//! The programs of `generated-example`, each service under its own ACL.

use std::path::Path;
use std::process::Command;

use keyplan_testkit::Redis;

use crate::support::{FLUX, Project, ROOT, Run, denials, grant, keyplan};

#[test]
fn the_axum_example_has_the_keys_of_its_own_registry() {
    let registry = "generated-example/examples/axum/registry.yaml";
    Run::of(keyplan(ROOT).args(["gen", "--check", "--deny-warnings", "--registry", registry]))
        .exits(0);
}

#[test]
fn each_runs_under_its_acl_and_leaves_nothing_undeclared() {
    let mut build = keyplan_testkit::cargo();
    Run::of(build.current_dir(ROOT).args(["build", "--offline", "--all-features", "--examples"]))
        .exits(0);
    let (server, project) = (Redis::start(), Project::with(FLUX));
    let users = ["api", "admin", "ledger_writer", "catalog"].map(|service| {
        (format!("REDIS_URL_{}", service.to_uppercase()), grant(&server, &project, service))
    });
    for example in ["billing", "chat", "ledger", "near_cache"] {
        let folder = Path::new(env!("CARGO_BIN_EXE_keyplan")).with_file_name("examples");
        let mut program = Command::new(folder.join(example));
        program.envs(users.clone()).env("REDIS_URL_OPERATOR", server.url()).env_remove("REDIS_URL");
        assert!(!Run::of(&mut program).exits(0).stdout.is_empty());
    }
    assert_eq!(denials(&server), 0);

    let run = project.run(&format!("audit --format json --url {}", server.url()));
    // The ledger example shows what becomes of a malformed event.
    assert!(
        run.rules().iter().all(|rule| ["dead-letters", "invalid-value"].contains(&&**rule)),
        "{run:?}"
    );
    let entries = run.json()["entries"].as_array().unwrap().clone();
    assert!(entries.iter().any(|entry| entry["companion_keys"].as_u64() > Some(0)));
}

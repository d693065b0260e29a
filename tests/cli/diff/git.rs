//! Finding the old registry.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::summary;
use crate::support::{FLUX, Project, Run, keyplan};

fn git(project: &Project, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(project.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Run::of(git.args(arguments.split(' '))).exits(0).stdout
}

#[test]
fn a_revision_is_read_with_its_includes_and_the_tree_is_left_alone() {
    let project = Project::empty();
    let commit = || ["add -A", "commit -q --allow-empty -m step"].map(|step| git(&project, step));
    let entry =
        |value| format!("entries: {{ e: {{ role: kv, key: e, value: {value}, ttl: 1h }} }}");
    git(&project, "init -q");
    commit();
    project.write("schema/registry.yaml", "version: 1\nname: t\ninclude: ['../各 part/*.yaml']");
    project.write("各 part/old.yaml", entry("u8"));
    commit();
    fs::remove_file(project.path("各 part/old.yaml")).unwrap();
    project.write("各 part/new.yaml", entry("u16"));
    let status = git(&project, "status --porcelain");

    let against = |revision| project.run(&format!("diff --format json --against {revision}"));
    assert_eq!(summary(&against("HEAD").exits(0).json()), "readers-first");
    assert_eq!(summary(&against("HEAD~1").exits(0).says("has no such registry").json()), "safe");
    against("nowhere").exits(2).says("neither a file nor a revision").says("spelling");
    assert_eq!(git(&project, "status --porcelain"), status);

    git(&project, "clone -q --depth 1 --no-local . shallow");
    let shallow = "diff --registry shallow/schema/registry.yaml --against HEAD~1";
    project.run(shallow).exits(2).says("this clone is shallow");
    Project::with(FLUX).run("diff --against main").exits(2).says("run this in a git repository");
}

#[test]
fn errors_name_their_side_and_an_unreadable_base_is_status_2() {
    let broken = FLUX.replace("ttl: 60s", "ttl: 60");
    let project = Project::with(FLUX);
    project
        .write("old.yaml", &broken)
        .run("diff --against old.yaml")
        .exits(2)
        .says("the old registry");
    project.write("schema/registry.yaml", &broken);
    project
        .run("diff --against old.yaml")
        .exits(2)
        .says("the old registry")
        .says("the new registry");
}

#[test]
fn the_old_registry_may_break_a_rule_that_is_newer_than_it() {
    let registry = |settings: &str, writes: &str| {
        format!(
            "version: 1\nname: t\n{settings}\nentries:\n\
            \x20 a: {{ role: kv, key: a, structure: list, value: u8, ttl: 1h }}\n\
            \x20 b: {{ role: kv, key: b, structure: list, value: u8, ttl: 1h }}\n\
            scripts:\n  move:\n    keys: {{ a: a, b: b }}\n    writes: [{writes}]\n\
            \x20   lua: redis.call('LMOVE', KEYS[1], KEYS[2], 'LEFT', 'LEFT')\n"
        )
    };
    let project = Project::with(&registry("cluster: false", "a, b"));
    project.write("old.yaml", registry("", "a"));
    project.run("check --registry old.yaml").exits(1).says("cross-slot").says("undeclared-write");
    project.run("diff --against old.yaml --fail-on never").exits(0).says("verdict");
}

fn entries(ttl: &str) -> String {
    format!("entries: {{ session: {{ role: kv, key: s, value: u8, ttl: {ttl} }} }}\n")
}

fn registry(name: &str, ttl: &str) -> String {
    format!("version: 1\nname: {name}\n{}", entries(ttl))
}

fn commit(project: &Project) {
    git(project, "add -A");
    git(project, "commit -q -m step");
}

/// A repository whose `main` has these files.
fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    git(&project, "init -q -b main");
    files.iter().for_each(|(name, text)| _ = project.write(name, text));
    commit(&project);
    project
}

#[track_caller]
fn assert_sees_the_shorter_ttl(run: Run) -> Run {
    let run = run.exits(1);
    assert_eq!(summary(&run.json()), "ttl lossy");
    run
}

const AGAINST_MAIN: &str = "diff --against main --format json";

#[test]
fn a_moved_registry_is_followed() {
    let other = registry("other", "1m");
    for name in ["shop", "renamed"] {
        let project = repository(&[
            ("redis/keys.yml", &registry("shop", "90d")),
            ("other/registry.yaml", &other),
        ]);
        fs::remove_dir_all(project.path("redis")).unwrap();
        project.write(
            "schema/registry.yaml",
            format!("version: 1\nname: {name}\ninclude: [part.yaml]"),
        );
        project.write("schema/part.yaml", entries("1h"));
        assert_sees_the_shorter_ttl(project.run(AGAINST_MAIN)).says("moved from `redis/keys.yml`");
    }
}

#[test]
fn a_first_registry_is_called_so_and_a_doubtful_move_is_status_2() {
    let project = repository(&[("a.yaml", &registry("a", "1h")), ("b.yaml", &registry("b", "1h"))]);
    project.write("schema/registry.yaml", registry("c", "1h"));
    for format in ["human", "json", "github", "markdown"] {
        project
            .run(&format!("diff --against main --format {format}"))
            .exits(0)
            .says("has no such registry");
    }
    ["a.yaml", "b.yaml"].iter().for_each(|name| fs::remove_file(project.path(name)).unwrap());
    project.run(AGAINST_MAIN).exits(2).says("`a.yaml` or `b.yaml`");
}

#[test]
fn a_hook_of_a_linked_worktree_sees_the_old_registry() {
    let project = repository(&[("schema/registry.yaml", &registry("shop", "90d"))]);
    git(&project, "worktree add -q linked");
    project.write("linked/schema/registry.yaml", registry("shop", "1h"));
    let mut hook = keyplan(project.path("linked"));
    hook.args(AGAINST_MAIN.split(' ')).env("GIT_DIR", project.path(".git/worktrees/linked"));
    assert_sees_the_shorter_ttl(Run::of(&mut hook));
    assert_sees_the_shorter_ttl(Run::of(hook.env("GIT_WORK_TREE", ".")));
}

#[test]
fn symbolic_links_are_followed_as_they_were() {
    for include in ["parts/*.yaml", "parts/a.yaml", "'**/a.yaml'", "p*/a.yaml"] {
        let root = format!("version: 1\nname: shop\ninclude: [{include}]");
        let project =
            repository(&[("real/registry.yaml", &root), ("teams/a.yaml", &entries("90d"))]);
        symlink("../teams", project.path("real/parts")).unwrap();
        symlink("real", project.path("schema")).unwrap();
        commit(&project);
        project.write("teams/a.yaml", entries("1h"));
        assert_sees_the_shorter_ttl(project.run(AGAINST_MAIN));
    }
}

#[test]
fn a_partial_clone_that_lacks_the_old_file_is_status_2() {
    for old_place in ["schema/registry.yaml", "keys.yaml"] {
        let project = repository(&[(old_place, &registry("shop", "90d"))]);
        git(&project, &format!("rm -q {old_place}"));
        commit(project.write("schema/registry.yaml", registry("shop", "1h")));
        git(&project, "config uploadpack.allowFilter true");
        git(&project, "clone -q --no-local --filter=blob:none . partial");
        git(&project, "-C partial remote set-url origin nowhere");
        let diff = "diff --registry partial/schema/registry.yaml --against HEAD~1 --format json";
        project.run(diff).exits(2).says("partial clone");
        git(&project, "-C partial remote set-url origin ..");
        assert_sees_the_shorter_ttl(project.run(diff));
    }
}

#[test]
fn a_branch_stands_for_its_merge_base_and_a_tag_for_itself() {
    let project = repository(&[("schema/registry.yaml", &registry("shop", "1h"))]);
    git(&project, "branch feature");
    let gained = registry("shop", "1h")
        .replace("{ session", "{ cart: { role: kv, key: c, value: u8, ttl: 1h }, session");
    commit(project.write("schema/registry.yaml", gained));
    git(&project, "tag deployed");
    git(&project, "checkout -q feature");
    project.write("schema/registry.yaml", registry("shop", "2h"));
    assert_eq!(
        summary(&project.run(AGAINST_MAIN).exits(0).says("merge base").json()),
        "ttl safe note"
    );
    assert_eq!(
        summary(&project.run("diff --against deployed --format json").exits(1).json()),
        "lossy, ttl safe note"
    );
}

#[test]
fn a_path_may_lead_through_forty_links() {
    let against = |links: usize| {
        let project = repository(&[("schema/0.yaml", &registry("shop", "90d"))]);
        for n in 1..=links {
            let name = if n == links { "registry".into() } else { n.to_string() };
            let link = project.path(&format!("schema/{name}.yaml"));
            symlink(format!("{}.yaml", n - 1), link).unwrap();
        }
        commit(&project);
        fs::remove_file(project.path("schema/registry.yaml")).unwrap();
        project.write("schema/registry.yaml", registry("shop", "1h")).run(AGAINST_MAIN)
    };
    assert_sees_the_shorter_ttl(against(40));
    against(41).exits(2).says("more than 40 symbolic links");
}

#[test]
fn a_repository_without_commits_is_called_so() {
    let project = Project::with(FLUX);
    git(&project, "init -q");
    project.run("diff --against HEAD").exits(2).says("this repository has no commit yet");
}

//! The key of a scope, and what needs it.

use crate::support::Project;

const SCOPED: &str = include_str!("../../conformance/registries/scoped.yaml");

#[test]
fn a_generation_key_follows_the_prefix_and_outlives_its_entries() {
    let project = Project::with(SCOPED);
    project.run("check --deny-warnings").exits(0);
    project.run("explain prod:t:keyplan:scope:everything").exits(0).says("1d from");
    project.run("explain prod:t:keyplan:scope:of_user:7").says("user = <hidden>").says("1h5m from");
}

#[test]
fn the_proof_keeps_other_entries_off_a_generation_key() {
    let project =
        Project::with(&SCOPED.replace("yields_to: all", "yields_to: [profile, feed, notes]"));
    project.run("check").exits(1).says("`rest` and `everything` can both produce");
}

#[test]
fn a_service_gets_the_scopes_of_its_caches_and_cannot_invalidate_them() {
    let project = Project::with(SCOPED);
    project.run("gen --service web --typescript web.ts").exits(0);
    let module = project.read("web.ts");
    assert!(module.contains("scopes: () => [everything, ofUser]"));
    assert!(!module.contains("$.ScopeKey") && !module.contains("ofTopic"));
}

#[test]
fn a_near_cache_must_track_the_generations() {
    let project = Project::with(&SCOPED.replace(r#", "{env}:{tenant}:keyplan:scope:""#, ""));
    project.run("check").exits(1).says("no prefix covers `of_user`");
}

//! The manual. Its other snippets are doctests of `conformance`.

use std::fs;

use keyplan_testkit::Redis;

use crate::compiles::{BUILD, Crate};
use crate::support::{Project, ROOT, files_in};

fn block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn getting_started_works_as_written() {
    let (page, project, server) =
        (include_str!("../../docs/start.md"), Project::empty(), Redis::start());
    project.run("init").exits(0);
    let registry = project.read("schema/registry.yaml");
    let dependencies = "keyplan-runtime = { path = 'ROOT/runtime' }\n\
        tokio = { version = '1', features = ['macros', 'rt-multi-thread', 'sync'] }\n";
    let build = &BUILD[BUILD.find("[build").unwrap()..];
    let shop = Crate::new("shop", "2024", &format!("[dependencies]\n{dependencies}{build}"));
    shop.write("schema/registry.yaml", &registry);
    shop.write("build.rs", block(page, "rust,no_run"));
    shop.write("src/main.rs", block(page, "rust,ignore"));
    shop.write(
        ".cargo/config.toml",
        &format!("env.REDIS_URL = {{ value = '{}', force = true }}", server.url()),
    );
    assert_eq!(shop.cargo("run").exits(0).stdout, "heard of Guest\nwelcome, u_42\n");

    project.write("old.yaml", &registry);
    for (field, status, advice) in [("string", 1, "new code rejects"), ("string?", 0, "trusts")] {
        let changed = registry
            .replace("      avatarUrl:", &format!("      email: {field}\n      avatarUrl:"));
        project
            .write("schema/registry.yaml", changed)
            .run("diff --against old.yaml")
            .exits(status)
            .says(advice);
    }
}

#[test]
fn the_guide_init_and_gen_agree_on_the_outputs_of_a_build_script() {
    let (_, section) = include_str!("../../docs/start.md").split_once("## Generate in").unwrap();
    let (line, project) = (block(section, "yaml").trim(), Project::empty());
    project.run("init").exits(0).says(line);
    project.run("gen --check").exits(1).says(line);
    project.write("schema/registry.yaml", project.read("schema/registry.yaml") + line);
    project.run("gen").exits(0);
    project.run("gen --check").exits(0);
    assert!(project.path("schema/INVENTORY.md").exists() && !project.path("src").exists());
}

#[test]
fn the_readme_quotes_the_example_registry() {
    let registry = include_str!("../../schema/registry.yaml");
    assert!(
        block(include_str!("../../README.md"), "yaml").lines().all(|line| registry.contains(line))
    );
}

#[test]
fn every_link_leads_somewhere() {
    let top = ["README.md", "CHANGELOG.md"].map(|name| format!("{ROOT}/{name}").into());
    for page in files_in("docs", "md").into_iter().chain(top) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target = fs::read_to_string(target).unwrap_or_else(|_| panic!("{page:?}: {link}"));
            let mut headings = target.lines().filter_map(|line| line.strip_prefix("##"));
            let slug = |heading: &str| {
                heading
                    .trim_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace([',', '`', '.'], "")
            };
            assert!(
                anchor.is_empty() || headings.any(|heading| slug(heading) == anchor),
                "{page:?}: {link}"
            );
        }
    }
}

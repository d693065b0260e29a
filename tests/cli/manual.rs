//! The manual's Rust, its YAML and its links. `tests/manual/extract` says how its samples are run.

use std::fs;
use std::path::Path;
use std::process::Command;

use keyplan_testkit::Redis;

use crate::compiles::{BUILD, Crate};
use crate::support::{Project, ROOT, Run, files_in};

fn read(path: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

/// A project with the manual's registry and samples.
fn extracted() -> Project {
    let project = Project::empty();
    Run::of(Command::new(format!("{ROOT}/tests/manual/extract")).arg(project.path(""))).exits(0);
    project
}

/// A program that depends on the runtime, on tokio and on `more`.
fn program(name: &str, more: &str) -> Crate {
    let dependencies = "[dependencies]\n\
        keyplan-runtime = { path = 'ROOT/runtime', features = ['testing'] }\n\
        tokio = { version = '1', features = ['macros', 'rt-multi-thread', 'sync'] }\n";
    Crate::new(name, "2024", &format!("{dependencies}{more}"))
}

fn output_of(program: &Crate, arguments: &str) -> String {
    let server = Redis::start();
    let config = format!("env.REDIS_URL = {{ value = '{}', force = true }}", server.url());
    program.write(".cargo/config.toml", &config);
    program.cargo(arguments).exits(0).stdout.clone()
}

#[test]
fn getting_started_works_as_written() {
    let (page, project) = (read("docs/start.md"), Project::empty());
    project.run("init").exits(0);
    let registry = project.read("schema/registry.yaml");
    let shop = program("shop", &BUILD[BUILD.find("[build").unwrap()..]);
    let [build, main] = &blocks(&page, "rust")[..] else { panic!("the page has two Rust files") };
    shop.write("schema/registry.yaml", &registry);
    shop.write("build.rs", build);
    shop.write("src/main.rs", main);
    assert_eq!(output_of(&shop, "run"), blocks(&page, "text")[0]);
    assert!(registry.contains(&blocks(&page, "yaml")[0]));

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
    let (line, project) = (&blocks(&read("docs/start.md"), "yaml")[1], Project::empty());
    project.run("init").exits(0).says(line.trim());
    project.run("gen --check").exits(1).says(line.trim());
    project.write("schema/registry.yaml", project.read("schema/registry.yaml") + line);
    project.run("gen").exits(0);
    project.run("gen --check").exits(0);
    assert!(project.path("schema/INVENTORY.md").exists() && !project.path("src").exists());
}

#[test]
fn the_samples_run_as_written() {
    let (project, samples) = (extracted(), program("samples", ""));
    project.run("gen --rust keys.rs").exits(0);
    samples.write("src/keys.rs", &project.read("keys.rs"));
    samples.write("src/lib.rs", &read("tests/manual/app.rs"));
    let mut pages = Vec::new();
    for file in fs::read_dir(project.path("samples")).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let Some(page) = file.strip_suffix(".sample.rust") else { continue };
        let code = project.read(&format!("samples/{file}"));
        samples.write(&format!("src/bin/{page}.rs"), &SAMPLE.replace("CODE", &code));
        pages.push(page.to_owned());
    }
    assert!(!pages.is_empty());
    samples.cargo("build --keep-going").exits(0);
    for page in pages {
        let expected = read(&format!("tests/manual/output/{page}.txt"));
        assert_eq!(output_of(&samples, &format!("run --bin {page}")), expected, "{page}");
    }
}

const SAMPLE: &str = r#"
#![allow(unused)]
use keyplan_runtime::*;
use samples::{keys::*, *};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::var("REDIS_URL")?;
    let db = Db::open(&url)?;
    CODE
    Ok(())
}"#;

#[test]
fn the_yaml_of_the_reference_is_valid() {
    let project = Project::empty();
    let pages = ["registry", "enforcing"].map(|page| read(&format!("docs/{page}.md")));
    for yaml in pages.iter().flat_map(|page| blocks(page, "yaml")) {
        let head = if yaml.starts_with("version:") { "" } else { "version: 1\nname: t\n" };
        project.write("schema/registry.yaml", format!("{head}{yaml}")).run("check").exits(0);
    }
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read("README.md");
    let (_, table) = readme.split_once("\n## Manual").unwrap();
    for page in files_in("docs", "md") {
        assert!(
            table.contains(&format!("(docs/{})", page.file_name().unwrap().display())),
            "{page:?}"
        );
    }
}

#[test]
fn every_link_leads_somewhere() {
    let top = ["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name));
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

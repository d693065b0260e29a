//! A folder to run the command in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use keyplan_testkit::Redis;
use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const FLUX: &str = include_str!("../../schema/registry.yaml");

/// The example registry, and the public key layouts of seven other systems.
pub fn real_registries() -> Vec<PathBuf> {
    let mut paths = files_in("tests/registries", "yaml");
    paths.push(Path::new(ROOT).join("schema/registry.yaml"));
    assert_eq!(paths.len(), 8);
    paths
}

pub fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths =
        fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    paths
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The rule of each finding.
    pub fn rules(&self) -> Vec<String> {
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["rule"].as_str().unwrap().to_owned())
            .collect()
    }
}

pub fn keyplan(folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_keyplan"));
    command
        .current_dir(folder)
        .env_remove("REDIS_URL")
        .env_remove("GITHUB_WORKSPACE")
        .env_remove("CLICOLOR_FORCE");
    command
}

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("key plan [").tempdir().unwrap())
    }

    pub fn with(registry: &str) -> Self {
        let project = Self::empty();
        project.write("schema/registry.yaml", registry);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs the command with `arguments`, which spaces separate.
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(keyplan(self.0.path()).args(arguments.split(' ')))
    }
}

/// Compares with a file in the repository. `SNAPSHOTS=overwrite` rewrites that file.
#[track_caller]
pub fn assert_matches_file(actual: String, path: &Path) {
    snapbox::assert_data_eq!(actual, snapbox::Data::read_from(path, None).raw());
}

/// Runs the manual's pipe, which returns `service` its rules.
pub fn apply(server: &Redis, project: &Project, service: &str) -> Run {
    let mut lines = include_str!("../../docs/enforcing.md").lines();
    let pipe = lines.find(|line| line.starts_with("keyplan acl api |")).unwrap();
    let pipe = pipe
        .replace("keyplan acl api", &format!("set -f; \"$0\" acl {service}"))
        .replace("redis-cli", &format!("redis-cli -p {}", server.port()));
    Run::of(Command::new("sh").current_dir(project.path("")).args([
        "-c",
        &pipe,
        env!("CARGO_BIN_EXE_keyplan"),
    ]))
}

/// Makes a user for `service` as the manual does, and gives its URL.
pub fn grant(server: &Redis, project: &Project, service: &str) -> String {
    apply(server, project, service).exits(0);
    let user = service.split(' ').next().unwrap();
    server.run(&format!("ACL SETUSER {user} on >hush"));
    server.url().replace("//", &format!("//{user}:hush@"))
}

/// How many kinds of command the ACL has refused, apart from the client's optional greeting.
pub fn denials(server: &Redis) -> usize {
    let log: Vec<redis::Value> = server.call("ACL LOG");
    log.iter().filter(|entry| !format!("{entry:?}").contains("\"client|setinfo\"")).count()
}

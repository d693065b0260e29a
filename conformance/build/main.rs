//! Generates code from the test registries, as a user's build script would.

mod calls;

fn main() -> Result<(), keyplan::Error> {
    for name in ["awkward", "cases", "legacy", "members", "shapes", "prefixed", "roles", "scripts"]
    {
        keyplan::Build::new(format!("registries/{name}.yaml"))
            .scan(keyplan::Scan::Off)
            .file_name(format!("{name}.rs"))
            .quiet()
            .run()?;
    }
    for name in ["asynq", "celery", "labrinth", "mastodon", "revolt", "sidekiq", "svix"] {
        keyplan::Build::new(format!("registries/public/{name}.yaml"))
            .scan(keyplan::Scan::Off)
            .file_name(format!("{name}.rs"))
            .quiet()
            .run()?;
    }
    for name in [
        "plain",
        "optional",
        "renamed",
        "defaulted",
        "redefaulted",
        "required",
        "wide",
        "quoted",
        "keeping",
        "strict",
        "brief",
        "unmoved",
        "moving",
        "moved",
        "bare",
        "halfway",
        "tuned",
    ] {
        keyplan::Build::new(format!("registries/releases/{name}.yaml"))
            .scan(keyplan::Scan::Off)
            .file_name(format!("{name}.rs"))
            .quiet()
            .run()?;
    }
    let (roles, _) = keyplan::Registry::load("registries/roles.yaml")?;
    let output = std::env::var("OUT_DIR").unwrap();
    std::fs::write(format!("{output}/calls.rs"), calls::source(&roles)).unwrap();
    Ok(())
}

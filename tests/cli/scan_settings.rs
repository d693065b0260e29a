//! The first afternoon with `scan`: no registry, exclusions, the baseline and the summary.

use serde_json::json;

use crate::scan::SHOP;
use crate::support::{Project, Run, keyplan};

const IMPORT: &str = "import { redis } from '@shop/redis';\n";
const CART: &str = "redis.get(`cart:${cartId}`);\n";
const USER: &str = "redis.del(`users:${id}`);\n";

#[test]
fn it_runs_without_a_registry_and_sums_up_each_family() {
    let project = Project::empty();
    project
        .write("a.ts", [IMPORT, CART, USER, "redis.del(`cart:${id}`); redis.get(other);"].concat());
    let run = project
        .run("scan")
        .exits(1)
        .says("     2  cart:{cart_id}  (undeclared)\n     1  users:{id}");
    run.says("the source shows no key for 1 command");
    let report = project.write("schema/registry.yaml", SHOP).run("scan --format json").json();
    let families = json!([
        { "pattern": "cart:{cart_id}", "places": 2 },
        { "pattern": "users:{id}", "entry": "user_by_id", "places": 1 },
    ]);
    assert_eq!(report["families"], families);
    project.run("scan --registry missing.yaml").exits(2);
}

#[test]
fn excluded_files_are_skipped_from_any_folder() {
    let settings = "scan: { exclude: [tests/, '*.spec.ts', ../tools/old.js, 'legacy/**'] }";
    let project = Project::with(&format!("{SHOP}{settings}"));
    for path in ["tests/a.ts", "web/tests/b/c.ts", "web/a.spec.ts", "tools/old.js", "legacy/a/b.js"]
    {
        project.write(path, CART);
    }
    project.run("scan").exits(0).says("scanned 0 files");
    Run::of(keyplan(project.path("web")).arg("scan")).exits(0);
    project.write("web/tools/old.js", CART).run("scan").exits(1).says("web/tools/old.js");
    Project::with(&format!("{SHOP}scan: {{ exclude: ['a[' ] }}"))
        .run("check")
        .exits(1)
        .says("not a glob");
}

#[test]
fn only_findings_that_the_baseline_lacks_fail() {
    let project = Project::with(&format!("{SHOP}scan: {{ baseline: known/scan.json }}"));
    project.write("src/a.ts", [IMPORT, CART, USER].concat()).write("web/b.ts", CART);
    project.run("scan").exits(1);
    project.run("scan --write-baseline").exits(0).says("6 findings in schema/known/scan.json");
    project.write("src/a.ts", [IMPORT, "\r\n// moved\r\n", USER, "   ", CART].concat());
    project.run("scan --deny-warnings").exits(0).says("left out 6 findings");
    Run::of(keyplan(project.path("web")).args(["scan", "--deny-warnings"])).exits(0);

    project.write("src/a.ts", [IMPORT, CART, USER, CART].concat());
    assert_eq!(
        project.run("scan --format json").exits(1).rules(),
        ["raw-client", "undeclared-key"]
    );
    project.write("src/a.ts", [IMPORT, CART].concat());
    project
        .run("scan")
        .exits(0)
        .says("[stale-baseline]")
        .says("2 fixed findings of `../../src/a.ts`");

    // Writing it for one folder keeps the records of the others.
    project.run("scan src --write-baseline").exits(0);
    project.run("scan --deny-warnings").exits(0).says("left out 4 findings");
    project
        .write("schema/known/scan.json", "<<<<<<<")
        .run("scan")
        .exits(2)
        .says("is not a baseline");
}

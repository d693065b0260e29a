//! Lays out the Rust that templates give.

/// Formats each of the items in `source`, which blank lines separate, for the inside of a module.
///
/// prettyplease drops blank lines and cannot format a macro's input, so it gets one item at a time,
/// and calls of the runtime's macros keep the layout of their template.
pub(super) fn items(source: &str) -> String {
    let mut laid_out = String::with_capacity(source.len() * 5 / 4);
    for item in source.split("\n\n").map(str::trim).filter(|item| !item.is_empty()) {
        if !laid_out.is_empty() {
            laid_out.push('\n');
        }
        // Only a registry that was not checked for Rust gives what does not parse. rustc says why.
        match (!item.starts_with("rt::")).then(|| syn::parse_file(item)) {
            Some(Ok(syntax)) => indent(&prettyplease::unparse(&syntax), &mut laid_out),
            _ => indent(item, &mut laid_out),
        }
    }
    laid_out
}

/// Also puts a blank line between the members of an `impl`.
fn indent(item: &str, out: &mut String) {
    let mut ends_member = false;
    for line in item.lines() {
        if ends_member
            && ["    ///", "    #[", "    fn "].iter().any(|start| line.starts_with(start))
        {
            out.push('\n');
        }
        ends_member = line == "    }" || line.ends_with(';');
        out.extend(["    ", line, "\n"]);
    }
}

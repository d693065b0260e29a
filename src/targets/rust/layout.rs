//! Lays out the Rust that templates give.

/// The longest line of code that stays as it is. The module's indent makes it rustfmt's 100.
const WIDTH: usize = 96;

/// Puts each of the items in `source`, which blank lines separate, inside a module.
///
/// Templates lay out their items, and prettyplease wraps those that have too long a line. It drops
/// blank lines and cannot format a macro's input, so it gets one item at a time, and no macro call.
pub(super) fn items(source: &str) -> String {
    let mut laid_out = String::with_capacity(source.len() * 5 / 4);
    for item in source.split("\n\n").map(str::trim).filter(|item| !item.is_empty()) {
        if !laid_out.is_empty() {
            laid_out.push('\n');
        }
        let needs_wrapping = !item.starts_with("rt::")
            && item.lines().any(|line| line.len() > WIDTH && !is_doc(line));
        // Only a registry that was not checked for Rust gives what does not parse. rustc says why.
        match needs_wrapping.then(|| syn::parse_file(item)) {
            Some(Ok(syntax)) => indent(&prettyplease::unparse(&syntax), &mut laid_out),
            _ => indent(item, &mut laid_out),
        }
    }
    laid_out
}

fn is_doc(line: &str) -> bool {
    line.trim_start().starts_with("///")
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
        ends_member = line == "    }" || line.ends_with(';') && !is_doc(line);
        out.extend(["    ", line, "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_line_of_code_is_wrapped() {
        let (a, b) = ("a".repeat(50), "b".repeat(50));
        let short = format!("struct S {{\n    /// {a}{b};\n    /// More.\n    c: u8,\n}}");
        let call = format!("rt::call!({a}, {b});");
        let source = format!("{short}\n\n\n{call}\n\nstruct T {{ {a}: u8, {b}: u8 }}\n");
        let expected =
            format!("{short}\n\n{call}\n\nstruct T {{\n    {a}: u8,\n    {b}: u8,\n}}\n");
        assert_eq!(items(&source).replace("\n    ", "\n").trim_start(), expected);
    }
}

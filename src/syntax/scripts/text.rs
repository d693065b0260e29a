//! Finds a script's Lua, in its file or in the registry.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use crate::diagnostic::{Report, Source, Span};
use crate::syntax::files::{Files, normalize};
use crate::syntax::read::Fields;
use crate::syntax::yaml::{Node, Pair};
use crate::text::quoted;

const MAX_BYTES: usize = 16 << 20;

/// The Lua of one script.
pub(super) struct Text {
    source: Arc<Source>,
    /// Where the registry has it, if it has no file.
    inline: Option<Span>,
}

impl Text {
    /// Lua reads all line endings alike, and with one kind each checkout sends the same script.
    fn new(label: &Path, lua: &str, inline: Option<Span>) -> Self {
        Self { source: Source::new(label, lua.replace("\r\n", "\n").replace('\r', "\n")), inline }
    }

    pub fn lua(&self) -> &str {
        &self.source.text
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let own = self.source.span(range);
        let Some(inline) = &self.inline else { return own };
        // YAML has taken away the indentation, so the rest of the line is searched for.
        let line_end = self.source.line_range(own.line()).end.max(own.range().end);
        let rest = &self.lua()[own.range().start..line_end];
        inline.find(own.line_text().trim()).find(rest.trim_end()).find(own.text())
    }
}

pub(in crate::syntax) struct Texts<'a> {
    files: &'a dyn Files,
    /// The path of each YAML file, by the name that findings show.
    paths: &'a HashMap<String, PathBuf>,
    /// `None` once the limit has been reported.
    bytes_left: Option<usize>,
}

impl<'a> Texts<'a> {
    pub fn new(files: &'a dyn Files, paths: &'a HashMap<String, PathBuf>) -> Self {
        Self { files, paths, bytes_left: Some(MAX_BYTES) }
    }

    pub(super) fn read(
        &mut self,
        script: &Pair,
        fields: Fields<'_>,
        inputs: &mut Vec<PathBuf>,
        report: &mut Report,
    ) -> Option<Text> {
        match (fields.get("file"), fields.pair("lua")) {
            (Some(node), None) => return self.file(node, inputs, report),
            (None, Some(Pair { value, .. })) => {
                return Some(Text::new(
                    Path::new(""),
                    value.text(report)?,
                    Some(value.span.clone()),
                ));
            }
            (Some(_), Some(pair)) => {
                report
                    .error("invalid-script", &pair.span, "a script has a `file` or `lua`, not both")
                    .help("remove one of them");
            }
            (None, None) => {
                let owner = format!("the script {}", quoted(&script.name));
                fields.require("file", (&script.span, &owner), "script.lua", report);
            }
        }
        None
    }

    fn file(
        &mut self,
        node: &Node,
        inputs: &mut Vec<PathBuf>,
        report: &mut Report,
    ) -> Option<Text> {
        let folder = self.paths.get(&node.span.source.name)?.parent().unwrap_or(Path::new(""));
        let path = normalize(&folder.join(node.exact_text(report)?));
        let bytes = self.files.read(&path, self.bytes_left? + 1);
        self.bytes_left = self.bytes_left?.checked_sub(bytes.as_ref().map_or(0, Vec::len));
        if self.bytes_left.is_none() {
            report
                .error("limit", &node.span, "the scripts have more than 16 MiB of Lua")
                .help("check the path");
            return None;
        }
        let (problem, help) = match bytes.map(String::from_utf8) {
            Ok(Ok(lua)) => {
                let text = Text::new(&self.files.label(&path), &lua, None);
                inputs.push(path);
                return Some(text);
            }
            Ok(_) => ("it is not UTF-8".into(), "save it as UTF-8"),
            Err(error) => {
                (error.to_string(), "the path is relative to the file that names it, and uses `/`")
            }
        };
        let message = format!("cannot read `{}`: {problem}", path.display());
        report.error("invalid-script", &node.span, message).help(help);
        None
    }
}

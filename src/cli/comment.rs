//! Markdown that fits in a comment on a pull request.

use std::fmt::Write;

/// GitHub refuses a comment of more than 65,536 characters. The rest is room for headings.
const MAX_BYTES: usize = 62_000;

pub(super) struct Comment {
    pub text: String,
    /// The command that prints all of it.
    pub command: &'static str,
}

impl Comment {
    /// Adds as many `items` as fit between `before` and `after`, and says how many are left out.
    /// It leaves a third of the room to the sections that follow.
    pub fn section(&mut self, before: &str, items: impl IntoIterator<Item = String>, after: &str) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            return;
        }
        let limit = self.text.len() + MAX_BYTES.saturating_sub(self.text.len()) * 2 / 3;
        self.text += before;
        while let Some(item) = items.next_if(|item| self.text.len() + item.len() <= limit) {
            self.text += &item;
        }
        self.text += after;
        if let left_out @ 1.. = items.count() {
            let _ = writeln!(
                self.text,
                "\n*{left_out} more left out. Run `{}` to see all.*",
                self.command
            );
        }
    }
}

//! `keyplan lsp`, driven through the protocol as an editor does.

mod editor;
mod fuzz;
mod registry;
mod sources;
mod typing;

//! Tests of the `keyplan` command and of the library, as users call them.

mod compiles;
mod diagnostics;
mod explain;
mod generate;
mod inventory;
mod limits;
mod proof;
mod support;

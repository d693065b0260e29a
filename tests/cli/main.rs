//! Tests of the `keyplan` command and of the library, as users call them.

mod acl;
mod action;
mod adopting;
mod audit;
mod audit_access;
mod compiles;
mod diagnostics;
mod diff;
mod draft;
mod draft_source;
mod examples;
mod explain;
mod generate;
mod inventory;
mod language;
mod layout;
mod limits;
mod manual;
mod proof;
mod scan;
mod scan_languages;
mod scan_settings;
mod scripts;
mod services;
mod support;
mod typescript;

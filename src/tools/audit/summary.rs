//! The figures of an audit.

use std::collections::BTreeMap;

use serde::Serialize;

/// What an audit has found, besides its findings.
#[derive(Default, Serialize)]
pub(crate) struct Summary {
    pub scanned: u64,
    pub entries: Vec<Usage>,
    pub undeclared: Usage,
    pub groups: Vec<GroupLag>,
    pub tracking: BTreeMap<&'static str, u64>,
    /// What was sampled, or could not be read.
    pub unchecked: Vec<String>,
    /// Whether the reads made keys look recently used.
    pub touched_keys: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Usage {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub entry: String,
    pub keys: u64,
    pub companion_keys: u64,
    /// With the companion keys. `None` if the server would not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

#[derive(Serialize)]
pub(crate) struct GroupLag {
    pub entry: String,
    pub group: String,
    /// Entries that have not been delivered. `None` if the server cannot tell.
    pub lag: Option<u64>,
    pub pending: u64,
}

//! Frames that are damaged, and frames at the entry's `max_size`.

use keyplan_conformance::roles::{Archive, Page};
use keyplan_runtime::{Entry, Spec};
use keyplan_testkit::fuzz::{damage_bytes, rounds};

/// One has zstd and one has gzip. Both have `over: 20B` and `max_size: 1KiB`.
const SPECS: [&Spec; 2] = [Page::SPEC, Archive::SPEC];

#[test]
fn a_value_is_compressed_above_over_and_read_up_to_max_size() {
    for spec in SPECS {
        let read = |size| spec.decompress(&spec.compress(&vec![b'x'; size])).map(|it| it.len());
        assert_eq!(read(1024), Ok(1024));
        assert!(read(1025).unwrap_err().expected().contains("max_size"));
    }
    let stored = |size| Page::SPEC.compress(&vec![b'x'; size]).len();
    assert!(stored(20) == 20 && stored(21) < 21);
}

#[test]
fn a_damaged_frame_is_refused_or_stays_within_max_size() {
    for mut random in rounds(2000) {
        let spec = random.choice(SPECS).unwrap();
        let plain: Vec<_> = (0..random.usize(200..=1024)).map(|_| random.u8(b'a'..b'e')).collect();
        let frame = damage_bytes(&spec.compress(&plain), &mut random);
        assert!(spec.decompress(&frame).unwrap_or_default().len() <= 1024);
    }
}

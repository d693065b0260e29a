//! Finds the parts of a key that hold colons of their own: IPv6 addresses, MAC addresses and URLs.

use std::net::Ipv6Addr;

use super::symbols::Variable;

/// Returns where each address starts, what it is, and its length.
pub(super) fn find_all(key: &str) -> Vec<(usize, Variable, usize)> {
    let mut found = Vec::new();
    // Most keys have too few separators for an address. A MAC address has five.
    let separators = key.bytes().filter(|byte| b":-".contains(byte)).count();
    if separators < 5 && !key.contains("::") && !key.contains("://") {
        return found;
    }
    let mut done = 0;
    for (start, _) in key.char_indices() {
        if start >= done
            && !key[..start].ends_with(char::is_alphanumeric)
            && let Some((variable, len)) = at_start(&key[start..])
        {
            found.push((start, variable, len));
            done = start + len;
        }
    }
    found
}

/// Returns the address that `text` begins with, and its length.
fn at_start(text: &str) -> Option<(Variable, usize)> {
    let scheme = text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len());
    if (2..=8).contains(&scheme) && text[scheme..].starts_with("://") {
        return Some((Variable::Url, text.len()));
    }
    let ends_word = |len: usize| !text[len..].starts_with(char::is_alphanumeric);
    let is_mac = |mac: &str| {
        [':', '-'].into_iter().any(|separator| {
            let is_byte = |group: &str| group.len() == 2 && u8::from_str_radix(group, 16).is_ok();
            // Six numbers of two digits are more likely a date and a time.
            mac.split(separator).all(is_byte) && mac.contains(char::is_alphabetic)
                || mac.starts_with("00") && mac.split(separator).all(is_byte)
        })
    };
    if text.get(..17).is_some_and(is_mac) && ends_word(17) {
        return Some((Variable::Mac, 17));
    }
    // The first group of an address in use has four places and a digit, unlike `feed` or `12`.
    let first = text.split(':').next().unwrap_or_default();
    if !(first.len() == 4 && first.contains(|c: char| c.is_ascii_digit()) || text.starts_with("::"))
    {
        return None;
    }
    let run =
        text.bytes().take(45).take_while(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte));
    let is_ip = |&len: &usize| ends_word(len) && text[..len].parse::<Ipv6Addr>().is_ok();
    (3..=run.count()).rev().find(is_ip).map(|len| (Variable::Ip, len))
}

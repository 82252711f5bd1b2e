//! The patterns that intrinsics' names are matched against.
//!
//! `(a|b=c|)` is a group of alternatives. It captures the one that matches, or what follows its `=`. A final `*` stands
//! for the suffixes of overloaded types. A pointer's suffix, such as `.p3`, may end any name.

use smallvec::SmallVec;

pub(super) type Captures = SmallVec<[&'static str; 8]>;

/// `name` must be ASCII.
pub(super) fn captures(pattern: &'static str, name: &str) -> Option<Captures> {
    let mut captures = Captures::new();
    matches(pattern, name, &mut captures).then_some(captures)
}

/// A set that holds the [`initial`] of every name that `pattern` matches.
pub(super) const fn initials(pattern: &str) -> u32 {
    let (pattern, mut initials, mut at) = (pattern.as_bytes(), 0, 0);
    if pattern[0] != b'(' {
        return initial(pattern[0]);
    }
    while pattern[at] != b')' {
        initials |= match (pattern[at], pattern[at + 1]) {
            (b'(' | b'|', b'|' | b')' | b'=') => u32::MAX,
            (b'(' | b'|', first) => initial(first),
            _ => 0,
        };
        at += 1;
    }
    initials
}

pub(super) const fn initial(first_byte: u8) -> u32 {
    1 << (first_byte % 32)
}

/// `str::split_once`, whose searcher is slow to start.
fn split_once(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// Recurses once for each group of the pattern.
fn matches(pattern: &'static str, name: &str, captures: &mut Captures) -> bool {
    let common = pattern
        .bytes()
        .zip(name.bytes())
        .take_while(|&(wanted, found)| wanted == found && wanted != b'(');
    let common = common.count();
    let (pattern, name) = (&pattern[common..], &name[common..]);
    match pattern.as_bytes().first() {
        None => {
            name.is_empty()
                || name
                    .strip_prefix(".p")
                    .is_some_and(|space| space.parse::<u32>().is_ok())
        }
        Some(b'*') => name.is_empty() || name.starts_with('.'),
        Some(b'(') => {
            let (group, rest) = split_once(&pattern[1..], b')').expect("a group is closed");
            let mut untried = Some(group);
            while let Some(group) = untried {
                let alternative;
                (alternative, untried) = split_once(group, b'|')
                    .map_or((group, None), |(first, more)| (first, Some(more)));
                let (spelling, capture) =
                    split_once(alternative, b'=').unwrap_or((alternative, alternative));
                let Some(name) = name.strip_prefix(spelling) else {
                    continue;
                };
                captures.push(capture);
                if matches(rest, name, captures) {
                    return true;
                }
                captures.pop();
            }
            false
        }
        Some(_) => false,
    }
}

/// `text` with `#1` replaced by the first capture, and so on up to `#9`.
pub(super) fn substitute(text: &str, captures: &[&str]) -> String {
    let mut pieces = text.split('#');
    let mut result = String::with_capacity(text.len() + 32);
    result.extend(pieces.next());
    for piece in pieces {
        result.extend([
            captures[usize::from(piece.as_bytes()[0] - b'1')],
            &piece[1..],
        ]);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_backtrack_and_translate() {
        let found = captures("fma(.ftz|).(f=f32|f16|f16x2)", "fma.f16x2").unwrap();
        assert_eq!(substitute("fma#1.#2 $0", &found), "fma.f16x2 $0");
        assert_eq!(
            captures("fma(.ftz|).(f=f32|f16)", "fma.ftz.f").unwrap()[..],
            [".ftz", "f32"]
        );
    }

    #[test]
    fn initials_cover_every_alternative() {
        assert_eq!(initials("mapa(a|b)"), initial(b'm'));
        assert_eq!(initials("(f=x|d=y)2(i|u)"), initial(b'f') | initial(b'd'));
        for optional in ["(a|)b", "(|a)b", "(=x|a)b"] {
            assert_ne!(initials(optional) & initial(b'b'), 0);
        }
    }

    #[test]
    fn only_type_suffixes_may_follow() {
        assert!(captures("mapa", "mapa.p3").is_some());
        assert!(captures("mapa", "mapa.shared").is_none());
        assert!(captures("ldu*", "ldu.i32.p1").is_some());
        assert!(captures("ldu*", "ldux").is_none());
    }
}

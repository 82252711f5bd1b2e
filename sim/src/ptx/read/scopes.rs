//! What names mean at a point in the text. Braces open scopes; only labels may be used before they are declared.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ptx::instructions::Value;
use crate::ptx::types::Type;

#[derive(Clone, Copy)]
pub(super) enum Binding {
    /// One register, or with `count` the family `name0`, `name1` and so on.
    Registers {
        value_type: Type,
        lanes: u8,
        count: Option<u64>,
    },
    /// A variable or a function.
    Value(Value),
    BranchTargets {
        first: usize,
        count: usize,
    },
    /// A prototype or a list of call targets. Calls are checked against the callee itself instead.
    CallSignature,
}

/// What a name resolves to.
#[derive(Clone, Copy)]
pub(super) struct Resolved {
    pub binding: Binding,
    /// The declaration's serial number, and the register's number in its family.
    pub identity: (usize, u64),
}

/// A use of a label, waiting for the end of the scope that declares it.
pub(super) struct LabelUse<'a> {
    pub name: &'a str,
    pub offset: usize,
    /// Its index among the program's branch targets.
    pub target: usize,
}

#[derive(Default)]
struct Scope<'a> {
    names: Vec<&'a str>,
    labels: FxHashMap<&'a str, usize>,
    label_uses: Vec<LabelUse<'a>>,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// For each name its declarations, innermost last, with their serial numbers.
    bindings: FxHashMap<&'a str, SmallVec<[(usize, Binding); 1]>>,
    declarations: usize,
    innermost: Scope<'a>,
    outer: Vec<Scope<'a>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn depth(&self) -> usize {
        self.outer.len()
    }

    pub(super) fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.innermost));
    }

    /// Fills in the uses of the scope's labels, and passes the other uses outward.
    pub(super) fn close(&mut self, branch_targets: &mut [usize]) {
        let closed = std::mem::replace(&mut self.innermost, self.outer.pop().unwrap_or_default());
        for name in closed.names {
            self.bindings.get_mut(name).and_then(SmallVec::pop);
        }
        for label_use in closed.label_uses {
            match closed.labels.get(label_use.name) {
                Some(&instruction) => branch_targets[label_use.target] = instruction,
                None => self.innermost.label_uses.push(label_use),
            }
        }
    }

    pub(super) fn declare(&mut self, name: &'a str, binding: Binding) {
        self.declarations += 1;
        self.bindings
            .entry(name)
            .or_default()
            .push((self.declarations, binding));
        self.innermost.names.push(name);
    }

    /// Returns false if this scope already has the label.
    pub(super) fn declare_label(&mut self, name: &'a str, instruction: usize) -> bool {
        self.innermost.labels.insert(name, instruction).is_none()
    }

    pub(super) fn use_label(&mut self, label_use: LabelUse<'a>) {
        self.innermost.label_uses.push(label_use);
    }

    pub(super) fn first_unresolved_label(&self) -> Option<&LabelUse<'a>> {
        self.innermost.label_uses.first()
    }

    pub(super) fn resolve(&self, name: &str) -> Option<Resolved> {
        let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let in_family = name[stem.len()..]
            .parse()
            .ok()
            .and_then(|number| self.innermost_binding(stem, Some(number)));
        self.innermost_binding(name, None)
            .into_iter()
            .chain(in_family)
            .max_by_key(|resolved| resolved.identity)
    }

    fn innermost_binding(&self, name: &str, number: Option<u64>) -> Option<Resolved> {
        let &(serial, binding) =
            self.bindings
                .get(name)?
                .iter()
                .rfind(|(_, binding)| match binding {
                    Binding::Registers {
                        count: Some(count), ..
                    } => number.is_some_and(|number| number < *count),
                    _ => number.is_none(),
                })?;
        Some(Resolved {
            binding,
            identity: (serial, number.unwrap_or(0)),
        })
    }
}

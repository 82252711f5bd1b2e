//! Gives phis of bytes or halves one register between them, where their values come from one.
//!
//! Triton carries a prefetched tile round its loop lane by lane. Each lane would take a register, and taking them apart
//! would wait for the load.
//!
//! ```text
//! a = phi [u[0], v[0]]        p = phi [<u[0], u[1]>, <v[0], v[1]>]
//! b = phi [u[1], v[1]]        a = p[0]    b = p[1]
//! ```

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::ir::{BlockId, CastOp, InstId, Op, TypeId, Value};

use crate::edit::{Change, Editor};

/// The phis that fill a word, lowest lane first.
type Pack = SmallVec<[InstId; 4]>;

/// A vector, and one of its words.
type Word = (Value, u64);

pub(crate) fn pack(editor: &mut Editor) -> Result<Change> {
    let mut starts = Vec::new();
    for block in editor.body.blocks.keys() {
        for pack in packs_in(editor, block) {
            join(editor, block, &pack, &mut starts);
        }
    }
    let change = Change::Instructions.when(!starts.is_empty());
    editor.insert_at_starts(&mut starts);
    Ok(change)
}

fn lanes_in_word(editor: &Editor, value: Value) -> Option<usize> {
    let ty = editor.value_type(value);
    (!ty.is_vector() && matches!(ty.bits(), 8 | 16))
        .then(|| (editor.context.costs.word_bits / ty.bits()) as usize)
        .filter(|&lanes| lanes > 1)
}

/// The word that a value was taken from, and its lane there.
fn place_of(editor: &Editor, value: Value) -> Option<(Word, usize)> {
    let (Op::ExtractElement, &[vector, index]) = editor.definition(editor.latest(value))? else {
        return None;
    };
    let (index, lanes) = (
        editor.unsigned(index)?,
        lanes_in_word(editor, value)? as u64,
    );
    Some(((vector, index / lanes), (index % lanes) as usize))
}

fn packs_in(editor: &Editor, block: BlockId) -> Vec<Pack> {
    // Each word's phis by lane, as the first edge that brings a lane has them.
    let mut partial: FxHashMap<(BlockId, Word), SmallVec<[Option<InstId>; 4]>> =
        FxHashMap::default();
    let mut packs = Vec::new();
    for phi in editor.body.phis(block) {
        let Some(lanes) = lanes_in_word(editor, phi.into()) else {
            continue;
        };
        let mut entries = editor.phi_entries(phi);
        let Some((from, (word, lane))) =
            entries.find_map(|(from, value)| Some((from, place_of(editor, value)?)))
        else {
            continue;
        };
        let members = partial.entry((from, word)).or_default();
        members.resize(lanes, None);
        members[lane] = Some(phi);
        if let Some(pack) = members.iter().copied().collect::<Option<Pack>>() {
            members.clear();
            packs.extend(is_free(editor, &pack).then_some(pack));
        }
    }
    packs
}

/// Whether no edge has to put the word together. Other phis are likely to be packed in turn.
fn is_free(editor: &Editor, pack: &Pack) -> bool {
    let sources = editor.body.targets(pack[0]);
    let has_word = |edge: usize| {
        let values = pack
            .iter()
            .map(|&phi| editor.latest(editor.operand(phi, edge)));
        let word = place_of(editor, editor.operand(pack[0], edge)).map(|(word, _)| word);
        values.clone().all(|value| value.as_constant().is_some())
            || values
                .clone()
                .all(|value| matches!(editor.definition(value), Some((Op::Phi, _))))
            || word.is_some_and(|word| {
                (0..)
                    .zip(values)
                    .all(|(lane, value)| place_of(editor, value) == Some((word, lane)))
            })
    };
    pack.iter().all(|&phi| editor.body.targets(phi) == sources) && (0..sources.len()).all(has_word)
}

/// What belongs at the start of `block` goes to `starts`.
fn join(editor: &mut Editor, block: BlockId, pack: &Pack, starts: &mut Vec<(BlockId, InstId)>) {
    editor.origin = editor.body[pack[0]].origin;
    let vector = editor
        .module
        .types
        .vector(editor.body[pack[0]].ty, pack.len() as u32);
    let is_register = editor
        .target()
        .tables()
        .is_register(editor.module.types.value_type(vector));
    let carrier: TypeId = if is_register {
        vector
    } else {
        editor.module.types.int(editor.context.costs.word_bits)
    };
    let mut entries: SmallVec<[_; 2]> = editor.phi_entries(pack[0]).collect();
    for (edge, (from, carried)) in entries.iter_mut().enumerate() {
        *carried = editor.before_terminator(*from, |editor| {
            let mut whole = editor.undef(vector);
            for (lane, &phi) in (0..).zip(pack) {
                whole = editor.insert_element(whole, editor.operand(phi, edge), lane);
            }
            if !is_register {
                // One poison lane would spoil the word.
                whole = editor.emit(Op::Freeze, vector, &[whole]);
            }
            editor.cast(CastOp::BitCast, whole, carrier)
        });
    }
    let end = editor.body.blocks[block].insts.len();
    editor.move_to(block);
    let word = editor.phi(carrier, &entries).into();
    let whole = editor.cast(CastOp::BitCast, word, vector);
    for (lane, &phi) in (0..).zip(pack) {
        let value = editor.extract_element(whole, lane);
        editor.replace(phi, value);
    }
    let made = editor.body.blocks[block].insts.drain(end..);
    starts.extend(made.map(|inst| (block, inst)));
}

//! IR constants as nodes.

use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::{Constant, ConstantId};
use warpwave_core::{Error, ValueType};

use super::Build;
use crate::builder::Nodes;

impl Build<'_> {
    /// A scalar or a vector.
    pub(super) fn constant(&mut self, id: ConstantId) -> NodeId {
        let ir_type = self.module.constants.type_of(id);
        let ty = self.value_type(ir_type);
        let symbol = match &self.module.constants[id] {
            // An intrinsic that cares reads its metadata from the IR.
            Constant::Metadata(_) => return self.b.undef(ValueType::I32),
            _ if ty == ValueType::OTHER => {
                return self.b.fail(
                    Error::unsupported("a token or a label as a value"),
                    ValueType::I32,
                );
            }
            Constant::Bits(bits) => return self.b.constant(ty, *bits),
            Constant::Undef | Constant::Poison => return self.b.undef(ty),
            Constant::Zero => return self.b.constant(ty, 0),
            Constant::Wide(words) => return self.wide_constant(ty, words.iter().copied()),
            Constant::Splat(lane) => {
                let lane = self.constant(*lane);
                return self.b.splat(ty, lane);
            }
            Constant::Aggregate(lanes) => {
                let lanes: Nodes = lanes.iter().map(|&lane| self.constant(lane)).collect();
                return self.b.vector(&lanes);
            }
            Constant::Global(global) => Op::GlobalAddress(*global),
            Constant::Function(function) => Op::FunctionAddress(*function),
            Constant::Bytes(_) | Constant::Expression(..) | Constant::InlineAsm(_) => {
                return self
                    .b
                    .fail(Error::unsupported("this constant as an operand"), ty);
            }
        };
        match self.address_type(ir_type) {
            Ok((_, address_type)) => {
                let address = self.b.node(symbol, address_type, &[]);
                self.b.resize(Op::ZeroExtend, address, ty)
            }
            Err(error) => self.b.fail(error, ty),
        }
    }

    fn wide_constant(&mut self, ty: ValueType, words: impl Iterator<Item = u64>) -> NodeId {
        let words: Nodes = words
            .map(|word| self.b.constant(ValueType::I64, word))
            .collect();
        let vector = self.b.vector(&words);
        let whole = self
            .b
            .bitcast(vector, ValueType::int(64 * words.len() as u32));
        self.b.resize(Op::ZeroExtend, whole, ty)
    }

    pub(super) fn push_constant_leaves(&mut self, id: ConstantId, out: &mut Nodes) {
        let (types, ty) = (&self.module.types, self.module.constants.type_of(id));
        match &self.module.constants[id] {
            _ if !types.is_aggregate(ty) => out.push(self.constant(id)),
            Constant::Aggregate(members) => members
                .iter()
                .for_each(|&member| self.push_constant_leaves(member, out)),
            constant => types.for_each_leaf(ty, 0, &mut |leaf, offset| {
                let leaf = types.value_type(leaf);
                out.push(match constant {
                    Constant::Bytes(bytes) => {
                        let word = |bytes: &[u8]| {
                            bytes
                                .iter()
                                .rev()
                                .fold(0, |word, &byte| word << 8 | u64::from(byte))
                        };
                        let bytes = &bytes[offset as usize..][..leaf.store_bytes() as usize];
                        let bits = self
                            .wide_constant(ValueType::int(leaf.bits()), bytes.chunks(8).map(word));
                        self.b.bitcast(bits, leaf)
                    }
                    Constant::Zero => self.b.constant(leaf, 0),
                    _ => self.b.undef(leaf),
                });
            }),
        }
    }
}

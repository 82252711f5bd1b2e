//! Splitting, widening and scalarizing vectors.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::{Flags, IntPredicate};
use warpwave_core::target::{Action, Request};

use crate::builder::{DagBuilder, Nodes};
use crate::decision::Step;

/// Whether `op` does the same to a packed register as to the integer of its bits.
fn is_bitwise(op: Op) -> bool {
    matches!(
        op,
        Op::And | Op::Or | Op::Xor | Op::Select | Op::Freeze | Op::FNeg | Op::FAbs | Op::FCopySign
    )
}

impl DagBuilder<'_> {
    pub(crate) fn lanes(&mut self, vector: NodeId) -> Nodes {
        let mut lanes = Nodes::new();
        self.push_lanes(vector, &mut lanes);
        lanes
    }

    fn push_lanes(&mut self, vector: NodeId, lanes: &mut Nodes) {
        lanes.extend((0..self.type_of(vector).lanes()).map(|lane| self.lane(vector, lane)));
    }

    /// A vector's packed registers, the last one padded, or else its lanes.
    pub(crate) fn pieces(&mut self, vector: NodeId) -> Nodes {
        let ty = self.type_of(vector);
        let piece = self.tables.piece(ty);
        if piece == ty {
            return Nodes::from_slice(&[vector]);
        } else if self.dag[vector].op == Op::ConcatVectors {
            return self.dag.operands(vector).collect();
        }
        let lanes = self.lanes(vector);
        if piece.is_vector() {
            self.pack(piece, &lanes)
        } else {
            lanes
        }
    }

    pub(crate) fn join_pieces(&mut self, ty: ValueType, pieces: &[NodeId]) -> NodeId {
        match self.type_of(pieces[0]) {
            piece if piece == ty => pieces[0],
            piece if piece.is_vector() => self.bundle(Op::ConcatVectors, ty, pieces),
            _ => self.bundle(Op::BuildVector, ty, pieces),
        }
    }

    fn pack(&mut self, piece: ValueType, lanes: &[NodeId]) -> Nodes {
        let pack = |lanes: &[NodeId]| {
            let mut padded = SmallVec::<[NodeId; 4]>::from_slice(lanes);
            if lanes.len() < piece.lanes() as usize {
                padded.resize(piece.lanes() as usize, self.undef(self.type_of(lanes[0])));
            }
            self.node(Op::BuildVector, piece, &padded)
        };
        lanes.chunks(piece.lanes() as usize).map(pack).collect()
    }

    /// `vector` after these insertions, in order.
    pub(super) fn with_lanes_replaced(
        &mut self,
        vector: NodeId,
        inserted: &[(u32, NodeId)],
    ) -> NodeId {
        let mut lanes = Nodes::from_elem(NodeId::end(), self.type_of(vector).lanes() as usize);
        inserted
            .iter()
            .for_each(|&(lane, element)| lanes[lane as usize] = element);
        for (slot, lane) in lanes
            .iter_mut()
            .zip(0..)
            .filter(|(slot, _)| **slot == NodeId::end())
        {
            *slot = self.lane(vector, lane);
        }
        self.vector(&lanes)
    }

    /// An operation in which a vector, or its element, has no register; and any that only rearranges lanes.
    pub(super) fn legalize_vector(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op, ty, operands, ..
        } = request;
        let (first, from) = (operands[0], self.type_of(operands[0]));
        let piece = self.tables.piece(ty);
        match op {
            Op::BuildVector if piece == ty => {
                let wide = self.tables.promoted(ty.element());
                let lanes: Nodes = operands
                    .iter()
                    .map(|&lane| self.resize(Op::AnyExtend, lane, wide))
                    .collect();
                self.node(op, ty, &lanes)
            }
            Op::BuildVector if piece.is_vector() => {
                let pieces = self.pack(piece, operands);
                self.join_pieces(ty, &pieces)
            }
            Op::BuildVector => self.join_pieces(ty, operands),
            Op::ExtractLane(_) if self.tables.is_register(from) => {
                let wide = self.node(op, self.tables.promoted(ty), operands);
                self.node(Op::Truncate, ty, &[wide])
            }
            Op::ExtractLane(lane) if self.dag[first].op == Op::ConcatVectors => {
                self.lane(first, lane)
            }
            Op::ExtractLane(_) => self.accept(request),
            Op::InsertLane(lane) if piece.is_vector() && piece != ty => {
                let (mut pieces, index) = (self.pieces(first), (lane / piece.lanes()) as usize);
                pieces[index] = self.node(
                    Op::InsertLane(lane % piece.lanes()),
                    piece,
                    &[pieces[index], operands[1]],
                );
                self.join_pieces(ty, &pieces)
            }
            Op::ExtractSubvector(lane)
                if self.dag[first].op == Op::ConcatVectors
                    && lane.is_multiple_of(piece.lanes()) =>
            {
                let pieces = self
                    .dag
                    .operands(first)
                    .skip((lane / piece.lanes()) as usize);
                let pieces: Nodes = pieces
                    .take(ty.lanes().div_ceil(piece.lanes()) as usize)
                    .collect();
                self.join_pieces(ty, &pieces)
            }
            Op::ConcatVectors if operands.iter().all(|&part| self.is_whole_pieces(part)) => {
                let mut pieces = Nodes::new();
                for &part in operands {
                    pieces.extend_from_slice(&self.pieces(part));
                }
                pieces.truncate(ty.lanes().div_ceil(piece.lanes()) as usize);
                self.join_pieces(ty, &pieces)
            }
            Op::ExtractDynamic | Op::InsertDynamic
                if let Some(indexed) = self.keep_indexing(request) =>
            {
                indexed
            }
            _ => self
                .rearrange(request)
                .unwrap_or_else(|| self.apply_to_pieces(request)),
        }
    }

    /// Only the selector knows whether the wave shares an index, so it gets both the operation and its expansion.
    fn keep_indexing(&mut self, request: Request<'_>) -> Option<NodeId> {
        const FEWEST_CHOICES: i64 = 5;
        let (&index, others) = request.operands.split_last()?;
        if others.len() > 1 + usize::from(request.op == Op::InsertDynamic) {
            return Some(self.with_carriers(request));
        }
        let vector = self.type_of(others[0]);
        let fits = matches!(vector.element_bits(), 32 | 64)
            && vector.bits() / 32 <= self.tables.most_indexed_words;
        if !fits || i64::from(vector.lanes()) < FEWEST_CHOICES * self.split_index(index).2 {
            return None;
        }
        let mut operands = Nodes::from_slice(others);
        operands.extend([self.rearrange(request)?, index]);
        Some(self.with_carriers(Request {
            operands: &operands,
            ..request
        }))
    }

    fn is_whole_pieces(&self, vector: NodeId) -> bool {
        self.type_of(vector)
            .lanes()
            .is_multiple_of(self.tables.piece(self.type_of(vector)).lanes())
    }

    /// The operations that move lanes, done lane by lane.
    fn rearrange(&mut self, request: Request<'_>) -> Option<NodeId> {
        let Request {
            op, ty, operands, ..
        } = request;
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let lanes: Nodes = match op {
            Op::InsertLane(lane) => return Some(self.with_lanes_replaced(first, &[(lane, last)])),
            Op::ExtractSubvector(start) => (start..start + ty.lanes())
                .map(|lane| self.lane(first, lane))
                .collect(),
            Op::ConcatVectors => {
                let mut lanes = Nodes::new();
                operands
                    .iter()
                    .for_each(|&part| self.push_lanes(part, &mut lanes));
                lanes.truncate(ty.lanes() as usize);
                lanes
            }
            Op::Shuffle => {
                let count = self.type_of(first).lanes();
                let lane = |&index: &NodeId| match self.dag.constant(index) {
                    Some(index) => self.lane(
                        operands[(index as u32 / count) as usize],
                        index as u32 % count,
                    ),
                    None => self.undef(ty.element()),
                };
                operands[2..].iter().map(lane).collect()
            }
            Op::ExtractDynamic | Op::InsertDynamic if self.is_indexed_by_words(first) => {
                return Some(self.index_words(request));
            }
            Op::ExtractDynamic => return Some(self.choose_lane(first, last)),
            Op::InsertDynamic => {
                let (mut lanes, (variable, constant, stride)) =
                    (self.lanes(first), self.split_index(last));
                for (lane, number) in lanes
                    .iter_mut()
                    .zip(0..)
                    .filter(|(_, number)| (number - constant) % stride == 0)
                {
                    *lane = self.select_if_index(variable, number - constant, operands[1], *lane);
                }
                lanes
            }
            _ => return None,
        };
        Some(self.vector(&lanes))
    }

    /// A tree of selects with one level, and so one condition, for each bit of the index.
    fn choose_lane(&mut self, vector: NodeId, index: NodeId) -> NodeId {
        let (variable, constant, stride) = self.split_index(index);
        let first = constant.rem_euclid(stride);
        let lanes = self.lanes(vector).into_iter().skip(first as usize);
        let (mut candidates, mut bit): (Nodes, _) =
            (lanes.step_by(stride as usize).collect(), stride);
        if candidates.is_empty() {
            return self.lane(vector, 0);
        }
        let index = if first == constant { variable } else { index };
        if candidates.len() <= 4 {
            // So few lanes take fewer comparisons one by one, and an insertion at the same index shares those.
            let others = candidates[1..].iter().zip(1..);
            return others.fold(candidates[0], |chosen, (&lane, number)| {
                self.select_if_index(variable, first + number * stride - constant, lane, chosen)
            });
        }
        while candidates.len() > 1 {
            let masked = self.binary_constant(Op::And, index, bit);
            let is_set = self.compare_constant(IntPredicate::Ne, masked, 0);
            candidates = candidates
                .chunks(2)
                .map(|pair| self.select(is_set, pair[pair.len() - 1], pair[0]))
                .collect();
            bit <<= 1;
        }
        candidates[0]
    }

    /// An index as a variable plus a constant, and a power of two that divides the variable. The indices of one row of a
    /// matrix then share their comparisons, and each chooses only among the lanes of its column.
    fn split_index(&self, index: NodeId) -> (NodeId, i64, i64) {
        let dag = &self.dag;
        let disjoint = || {
            dag.as_binary_constant(index, Op::Or)
                .filter(|&(x, bits)| dag.possible_bits(x) & bits == 0)
        };
        let sum = dag
            .as_binary_constant(index, Op::Add)
            .or_else(disjoint)
            .filter(|_| dag[index].ty == ValueType::I32);
        let (variable, constant) = sum.map_or((index, 0), |(x, bits)| (x, (bits as i32).into()));
        (
            variable,
            constant,
            1 << dag.possible_bits(variable).trailing_zeros().min(16),
        )
    }

    /// Bytes are worth packing for the purpose, since four then share a select.
    fn is_indexed_by_words(&self, vector: NodeId) -> bool {
        let ty = self.type_of(vector);
        let piece = self.tables.piece(ty);
        let is_many_bytes =
            ty.element_bits() == 8 && ty.lanes() >= 8 && ty.lanes().is_multiple_of(4);
        is_many_bytes || piece.is_vector() && piece.bits() == 32 && self.is_whole_pieces(vector)
    }

    /// Dynamic indexing of packed lanes: the high bits of the index pick a word, and the low bits a place in it.
    fn index_words(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op, ty, operands, ..
        } = request;
        let (vector, index) = (self.type_of(operands[0]), operands[operands.len() - 1]);
        let (element, per_word) = (vector.element(), i64::from(32 / vector.element_bits()));
        let words = self.bitcast(operands[0], ValueType::I32.with_lanes(vector.bits() / 32));
        let word_index = self.binary_constant(Op::UDiv, index, per_word);
        let place = self.binary_constant(Op::And, index, per_word - 1);
        let shift = self.binary_constant(Op::Mul, place, element.bits().into());
        if op == Op::ExtractDynamic {
            let word = self.choose_lane(words, word_index);
            let lowered = self.binary(Op::Srl, word, shift);
            let bits = self.node(Op::Truncate, element.to_int(), &[lowered]);
            return if ty.is_int() {
                self.resize(Op::AnyExtend, bits, ty)
            } else {
                self.bitcast(bits, ty)
            };
        }
        let bits = self.bitcast(operands[1], self.type_of(operands[1]).to_int());
        let bits = self.resize(Op::AnyExtend, bits, element.to_int());
        let field = [
            self.node(Op::ZeroExtend, ValueType::I32, &[bits]),
            self.constant(ValueType::I32, element.element_mask()),
        ];
        let [inserted, mask] = field.map(|low_bits| self.binary(Op::Shl, low_bits, shift));
        let (kept, words) = (self.not(mask), self.lanes(words));
        let replace = |(word, number)| {
            let others = self.binary(Op::And, word, kept);
            let changed = self.binary(Op::Or, others, inserted);
            self.select_if_index(word_index, number, changed, word)
        };
        let words: Nodes = words.into_iter().zip(0..).map(replace).collect();
        let words = self.vector(&words);
        self.bitcast(words, ty)
    }

    fn select_if_index(
        &mut self,
        index: NodeId,
        expected: i64,
        if_equal: NodeId,
        otherwise: NodeId,
    ) -> NodeId {
        let is_equal = self.compare_constant(IntPredicate::Eq, index, expected);
        self.select(is_equal, if_equal, otherwise)
    }

    /// A lane-wise operation: on whole packed registers where the tables allow it, else on each lane.
    fn apply_to_pieces(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op,
            ty,
            operands,
            flags,
        } = request;
        let is_comparison = matches!(op, Op::SetCc(_));
        let worked_on = if is_comparison {
            self.type_of(operands[0])
        } else {
            ty
        };
        let piece = self.tables.piece(worked_on);
        let action = self.tables.operation(op.opcode(), piece);
        let is_uniform = operands.iter().all(|&operand| {
            self.type_of(operand) == worked_on || !self.type_of(operand).is_vector()
        });
        let is_packed = action == Action::Legal
            || !is_comparison && (action == Action::Custom || is_bitwise(op));
        // A packed comparison saves one instruction, and joining the lanes of an operand takes one or more.
        let mut needs_joining =
            || is_comparison && operands.iter().any(|&id| self.lies_in_lanes(id));
        if !piece.is_vector() || !is_uniform || !is_packed || piece == ty || needs_joining() {
            if let Some(result) = self.apply_to_words(request) {
                return result;
            }
            self.record(op, worked_on, Step::Scalarize);
            return self.apply_to_lanes(request);
        }
        if piece != worked_on {
            let step = if ty.lanes().is_multiple_of(piece.lanes()) {
                Step::SplitVector
            } else {
                Step::WidenVector
            };
            self.record(op, worked_on, step(piece));
        }
        let split = |&operand: &NodeId| {
            if self.type_of(operand).is_vector() {
                self.pieces(operand)
            } else {
                Nodes::new()
            }
        };
        let split: SmallVec<[Nodes; 3]> = operands.iter().map(split).collect();
        let mut results = Nodes::new();
        for index in 0..ty.lanes().div_ceil(piece.lanes()) as usize {
            let of_piece = split
                .iter()
                .zip(operands)
                .map(|(pieces, &scalar)| pieces.get(index).copied().unwrap_or(scalar));
            let operands: SmallVec<[NodeId; 3]> = of_piece.collect();
            if is_comparison {
                self.record(op, piece, Step::Operation(action));
                let flags =
                    self.dag
                        .intern(op, piece.with_element(ValueType::I1), &operands, flags);
                results.extend(self.lanes(flags));
            } else {
                results.push(self.node_with(op, piece, &operands, flags));
            }
        }
        results.truncate(ty.lanes() as usize);
        self.join_pieces(ty, &results)
    }

    /// Whether a vector begins with a packed register that is built from two different variables.
    fn lies_in_lanes(&mut self, vector: NodeId) -> bool {
        let first = self.pieces(vector)[0];
        self.dag.constant_bits(first).is_none()
            && (self.dag.as_binary(first, Op::BuildVector)).is_some_and(|(low, high)| low != high)
    }

    fn apply_to_lanes(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op,
            ty,
            operands,
            flags,
        } = request;
        let is_promoted = |element| {
            !self.tables.is_register(element)
                && self.tables.is_register(self.tables.promoted(element))
        };
        if matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Xor) && is_promoted(ty.element()) {
            return self.apply_to_promoted_lanes(op, ty, operands);
        }
        let (mut lanes, mut of_lane) = (
            Nodes::with_capacity(ty.lanes() as usize),
            SmallVec::<[NodeId; 3]>::from_slice(operands),
        );
        for lane in 0..ty.lanes() {
            for (own, &operand) in of_lane.iter_mut().zip(operands) {
                *own = self.lane(operand, lane);
            }
            lanes.push(self.node_with(op, ty.element(), &of_lane, flags));
        }
        self.vector(&lanes)
    }

    /// Lanes without a register are held in a promoted type. An operation whose low bits depend on no others stays in it.
    fn apply_to_promoted_lanes(&mut self, op: Op, ty: ValueType, operands: &[NodeId]) -> NodeId {
        let (piece, wide) = (self.tables.piece(ty), self.tables.promoted(ty.element()));
        self.record(op, ty.element(), Step::PromoteType(wide));
        let mut lanes = Nodes::with_capacity(ty.lanes() as usize);
        for lane in 0..ty.lanes() {
            let pair = [
                self.lane_as(wide, operands[0], lane),
                self.lane_as(wide, operands[1], lane),
            ];
            lanes.push(self.node(op, wide, &pair));
        }
        let pieces = if piece.is_vector() {
            self.pack(piece, &lanes)
        } else {
            lanes
        };
        self.join_pieces(ty, &pieces)
    }

    /// Expands an operation on a packed register.
    pub(super) fn expand_packed(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op, ty, operands, ..
        } = request;
        let (word, element_bits) = (ValueType::int(ty.bits()), i64::from(ty.element_bits()));
        match op {
            Op::BuildVector => {
                let mut packed = self.constant(word, 0);
                for (&lane, index) in operands.iter().zip(0..) {
                    let bits = self.as_integer(lane);
                    let bits = self.resize(Op::AnyExtend, bits, ty.element().to_int());
                    let bits = self.node(Op::ZeroExtend, word, &[bits]);
                    let placed = self.binary_constant(Op::Shl, bits, index * element_bits);
                    packed = self.node_with(Op::Or, word, &[packed, placed], Flags::DISJOINT);
                }
                self.bitcast(packed, ty)
            }
            Op::ExtractLane(lane) => {
                let packed = self.type_of(operands[0]);
                let bits = self.bitcast(operands[0], ValueType::int(packed.bits()));
                let shifted =
                    self.binary_constant(Op::Srl, bits, (lane * packed.element_bits()).into());
                let low = self.resize(Op::AnyExtend, shifted, ty.to_int());
                self.bitcast(low, ty)
            }
            _ if is_bitwise(op) => self.on_bits(request, word),
            Op::FSub if self.tables.is_legal(Op::FAdd.opcode(), ty) => {
                self.subtract_by_adding(request)
            }
            _ => self
                .rearrange(request)
                .or_else(|| self.apply_to_words(request))
                .unwrap_or_else(|| self.apply_to_lanes(request)),
        }
    }

    /// Does a bitwise operation on a packed or floating-point register as the integer `word`.
    pub(super) fn on_bits(&mut self, request: Request<'_>, word: ValueType) -> NodeId {
        let Request {
            op, ty, operands, ..
        } = request;
        let as_word = |&operand: &NodeId| {
            if self.type_of(operand) == ty {
                self.bitcast(operand, word)
            } else {
                operand
            }
        };
        let words: SmallVec<[NodeId; 3]> = operands.iter().map(as_word).collect();
        let signs = || {
            (0..ty.lanes()).fold(0, |signs, lane| {
                signs | ty.sign_mask() << (lane * ty.element_bits())
            }) as i64
        };
        let result = match op {
            Op::FNeg => self.binary_constant(Op::Xor, words[0], signs()),
            Op::FAbs => self.binary_constant(Op::And, words[0], !signs()),
            Op::FCopySign => {
                let magnitude = self.binary_constant(Op::And, words[0], !signs());
                let sign = self.binary_constant(Op::And, words[1], signs());
                self.node_with(Op::Or, word, &[magnitude, sign], Flags::DISJOINT)
            }
            _ => self.node(op, word, &words),
        };
        self.bitcast(result, ty)
    }
}

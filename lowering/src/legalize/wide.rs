//! Doing an integer operation in narrower parts: for types above the widest register, and for wide registers on a
//! target whose arithmetic is narrower.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Condition, NodeId, Op, Opcode};
use warpwave_core::ir::IntPredicate::{self, Eq, Ne, Ult};
use warpwave_core::target::Request;

use crate::builder::{DagBuilder, Nodes};

impl DagBuilder<'_> {
    /// Like [`Builder::halves`], but never by shifting a type that is itself shifted in halves.
    pub(super) fn split_halves(&mut self, value: NodeId) -> (NodeId, NodeId) {
        let half = ValueType::int(self.type_of(value).bits() / 2);
        match self.dag[value].op {
            Op::Constant(bits) => (
                self.constant(half, bits),
                self.constant(half, bits.unbounded_shr(half.bits())),
            ),
            Op::Undef => (self.undef(half), self.undef(half)),
            _ => self.halves(value),
        }
    }

    /// Appends the `word`s of an integer whose width is a power of two, least significant first.
    pub(crate) fn push_words(&mut self, value: NodeId, word: ValueType, words: &mut Nodes) {
        if self.type_of(value) == word {
            return words.push(value);
        }
        let (low, high) = self.split_halves(value);
        self.push_words(low, word, words);
        self.push_words(high, word, words);
    }

    pub(crate) fn join_words(&mut self, words: &[NodeId]) -> NodeId {
        if let [word] = *words {
            return word;
        }
        let (low, high) = words.split_at(words.len() / 2);
        let (low, high) = (self.join_words(low), self.join_words(high));
        self.pair(low, high)
    }

    fn words(&mut self, value: NodeId) -> Nodes {
        let half = ValueType::int(self.type_of(value).bits() / 2);
        let mut words = Nodes::new();
        self.push_words(
            value,
            std::cmp::min_by_key(half, self.tables.widest_integer(), |ty| ty.bits()),
            &mut words,
        );
        words
    }

    /// `wide` is the type to be cut. `None` means that the operation has no rule of this kind.
    pub(super) fn expand_in_parts(
        &mut self,
        request: Request<'_>,
        wide: ValueType,
    ) -> Option<NodeId> {
        use Op::*;
        let Request {
            op, ty, operands, ..
        } = request;
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let half_bits = wide.bits() / 2;
        match op {
            BuildPair if !self.tables.is_register(ty) => {
                return Some(self.bundle(op, ty, operands));
            }
            Add | Sub => return Some(self.add_words(op, x, y)),
            Mul | MulHu => return Some(self.multiply_words(op, x, y)),
            SetCc(Condition::Int(predicate)) => return Some(self.compare_halves(predicate, x, y)),
            And | Or | Xor | Select | Freeze | Shl | Srl | Sra | Ctlz | Cttz | Ctpop | BSwap
            | BitReverse | SignExtendInReg(_) => {}
            _ => return None,
        }
        let (low, high) = self.split_halves(if op == Select { operands[1] } else { x });
        let zero = self.constant(self.type_of(low), 0);
        let (low, high) = match op {
            And | Or | Xor => {
                let (other_low, other_high) = self.split_halves(y);
                (
                    self.binary(op, low, other_low),
                    self.binary(op, high, other_high),
                )
            }
            Select => {
                let (other_low, other_high) = self.split_halves(y);
                (
                    self.select(x, low, other_low),
                    self.select(x, high, other_high),
                )
            }
            Shl => self.shift_halves(op, low, high, y),
            Srl | Sra => {
                let (high, low) = self.shift_halves(op, high, low, y);
                (low, high)
            }
            Ctpop => {
                let (low, high) = (self.unary(op, low), self.unary(op, high));
                (self.binary(Add, low, high), zero)
            }
            Ctlz | Cttz => {
                let (first, second) = if op == Ctlz { (high, low) } else { (low, high) };
                let (in_first, in_second) = (self.unary(op, first), self.unary(op, second));
                let (past_first, is_empty) = (
                    self.binary_constant(Add, in_second, half_bits.into()),
                    self.compare(Eq, first, zero),
                );
                (self.select(is_empty, past_first, in_first), zero)
            }
            BSwap | BitReverse => (self.unary(op, high), self.unary(op, low)),
            SignExtendInReg(bits) if bits > half_bits => {
                (low, self.unary(SignExtendInReg(bits - half_bits), high))
            }
            SignExtendInReg(_) => {
                let low = self.unary(op, low);
                (low, self.sign_fill(low))
            }
            _ => (self.unary(op, low), self.unary(op, high)),
        };
        Some(self.pair(low, high))
    }

    /// `x op y` for one word, with whether it wrapped.
    fn add_with_carry(&mut self, op: Op, x: NodeId, y: NodeId) -> (NodeId, NodeId) {
        let result = self.binary(op, x, y);
        (
            result,
            if op == Op::Add {
                self.compare(Ult, result, y)
            } else {
                self.compare(Ult, x, y)
            },
        )
    }

    fn add_words(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        let (mut words, others) = (self.words(x), self.words(y));
        let mut carry = self.constant(ValueType::I1, 0);
        for (word, other) in words.iter_mut().zip(others) {
            let (partial, first_carry) = self.add_with_carry(op, *word, other);
            let carried = self.node(Op::ZeroExtend, self.type_of(other), &[carry]);
            let (result, second_carry) = self.add_with_carry(op, partial, carried);
            (*word, carry) = (result, self.binary(Op::Or, first_carry, second_carry));
        }
        self.join_words(&words)
    }

    /// Long multiplication, for the low or the high half of the product.
    fn multiply_words(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        let (mut left, mut right) = (self.words(x), self.words(y));
        let word = self.type_of(left[0]);
        if let (Op::Mul, &[x, x_high], &[y, y_high]) = (op, &*left, &*right)
            && self.tables.is_legal(Opcode::MulHs, word)
            && self.is_sign_of(x_high, x)
            && self.is_sign_of(y_high, y)
        {
            let (low, high) = (self.binary(Op::Mul, x, y), self.binary(Op::MulHs, x, y));
            return self.pair(low, high);
        }
        // A high product that is made of four narrow ones would make three of them again for the low product.
        let goes_by_halves = word == ValueType::I64
            && self.tables.is_legal(Opcode::Mul, word)
            && !self.tables.is_legal(Opcode::MulHu, word);
        if goes_by_halves {
            for (digits, whole) in [(&mut left, x), (&mut right, y)] {
                digits.clear();
                self.push_words(whole, ValueType::I32, digits);
            }
        }
        let (count, zero) = (left.len(), self.constant(self.type_of(left[0]), 0));
        let mut product = Nodes::from_elem(zero, if op == Op::Mul { count } else { 2 * count });
        for (row, &factor) in left.iter().enumerate() {
            let mut carry = zero;
            for (column, &other) in right.iter().enumerate().take(product.len() - row) {
                let (factors, addends) = ([factor, other], [product[row + column], carry]);
                (product[row + column], carry) = if goes_by_halves {
                    self.widened_step(factors, addends)
                } else {
                    self.carrying_step(factors, addends)
                };
            }
            if let Some(next) = product.get_mut(row + count) {
                *next = carry;
            }
        }
        self.join_words(&product[product.len() - count..])
    }

    /// Whether `high` only extends `low` with its sign.
    fn is_sign_of(&mut self, high: NodeId, low: NodeId) -> bool {
        self.sign_fill(low) == high
    }

    /// The low and the high digit of a product plus two digits, which cannot need a third.
    fn carrying_step(&mut self, [x, y]: [NodeId; 2], addends: [NodeId; 2]) -> (NodeId, NodeId) {
        let (mut low, mut high) = (self.binary(Op::Mul, x, y), self.binary(Op::MulHu, x, y));
        for addend in addends {
            let (sum, wrapped) = self.add_with_carry(Op::Add, low, addend);
            let wrapped = self.node(Op::ZeroExtend, self.type_of(x), &[wrapped]);
            (low, high) = (sum, self.binary(Op::Add, high, wrapped));
        }
        (low, high)
    }

    /// The same, in an integer of two digits.
    fn widened_step(&mut self, factors: [NodeId; 2], addends: [NodeId; 2]) -> (NodeId, NodeId) {
        let [[x, y], [first, second]] = [factors, addends]
            .map(|digits| digits.map(|digit| self.node(Op::ZeroExtend, ValueType::I64, &[digit])));
        let (product, addend) = (
            self.binary(Op::Mul, x, y),
            self.binary(Op::Add, first, second),
        );
        let sum = self.binary(Op::Add, product, addend);
        self.split_halves(sum)
    }

    fn compare_halves(&mut self, predicate: IntPredicate, x: NodeId, y: NodeId) -> NodeId {
        use IntPredicate::*;
        let ((x_low, x_high), (y_low, y_high)) = (self.split_halves(x), self.split_halves(y));
        let of_high = |this: &mut Self, predicate| this.compare(predicate, x_high, y_high);
        let strict = match predicate {
            Slt | Sge if self.dag.constant(y_low) == Some(0) => return of_high(self, predicate),
            Sge => Sgt,
            Sle => Slt,
            Uge => Ugt,
            Ule => Ult,
            other => other,
        };
        let decided = of_high(self, strict);
        let of_low = self.compare(predicate.unsigned(), x_low, y_low);
        match predicate {
            Eq => self.binary(Op::And, of_low, decided),
            Ne => self.binary(Op::Or, of_low, decided),
            _ => {
                let is_tie = of_high(self, Eq);
                let by_low = self.binary(Op::And, is_tie, of_low);
                self.binary(Op::Or, decided, by_low)
            }
        }
    }

    /// Shifts bits out of the half `from` into the half `into`, and returns both in that order.
    fn shift_halves(
        &mut self,
        op: Op,
        from: NodeId,
        into: NodeId,
        amount: NodeId,
    ) -> (NodeId, NodeId) {
        let half = self.type_of(from);
        let within = self.binary_constant(Op::And, amount, (half.bits() - 1).into());
        let whole_half = self.binary_constant(Op::And, amount, half.bits().into());
        let crosses = self.compare_constant(Ne, whole_half, 0);
        let shifted = self.binary(op, from, within);
        let fill = if op == Op::Sra {
            self.sign_fill(from)
        } else {
            self.constant(half, 0)
        };
        if self.dag.constant(crosses) == Some(1) {
            return (fill, shifted);
        }
        let joined = match op {
            Op::Shl => self.node(Op::Fshl, half, &[into, from, within]),
            _ => self.node(Op::Fshr, half, &[from, into, within]),
        };
        (
            self.select(crosses, fill, shifted),
            self.select(crosses, shifted, joined),
        )
    }
}

//! Vector comparisons.

macro_rules! compare_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [LANE_MASK] = [any(F16), any(F16)], PLAIN => {
        VCmpLtF16 "v_cmp_lt_f16" (Gfx11 Vopc 1, Gfx942 Vopc 33, Gfx10 Vopc 201) Compare(Less);
        VCmpEqF16 "v_cmp_eq_f16" (Gfx11 Vopc 2, Gfx942 Vopc 34, Gfx10 Vopc 202) Compare(Equal);
        VCmpLeF16 "v_cmp_le_f16" (Gfx11 Vopc 3, Gfx942 Vopc 35, Gfx10 Vopc 203) Compare(LessEqual);
        VCmpGtF16 "v_cmp_gt_f16" (Gfx11 Vopc 4, Gfx942 Vopc 36, Gfx10 Vopc 204) Compare(Greater);
        VCmpLgF16 "v_cmp_lg_f16" (Gfx11 Vopc 5, Gfx942 Vopc 37, Gfx10 Vopc 205) Compare(LessGreater);
        VCmpGeF16 "v_cmp_ge_f16" (Gfx11 Vopc 6, Gfx942 Vopc 38, Gfx10 Vopc 206) Compare(GreaterEqual);
        VCmpOF16 "v_cmp_o_f16" (Gfx11 Vopc 7, Gfx942 Vopc 39, Gfx10 Vopc 207) Compare(Ordered);
        VCmpUF16 "v_cmp_u_f16" (Gfx11 Vopc 8, Gfx942 Vopc 40, Gfx10 Vopc 232) Compare(Unordered);
        VCmpNgeF16 "v_cmp_nge_f16" (Gfx11 Vopc 9, Gfx942 Vopc 41, Gfx10 Vopc 233) Compare(NotGreaterEqual);
        VCmpNlgF16 "v_cmp_nlg_f16" (Gfx11 Vopc 10, Gfx942 Vopc 42, Gfx10 Vopc 234) Compare(NotLessGreater);
        VCmpNgtF16 "v_cmp_ngt_f16" (Gfx11 Vopc 11, Gfx942 Vopc 43, Gfx10 Vopc 235) Compare(NotGreater);
        VCmpNleF16 "v_cmp_nle_f16" (Gfx11 Vopc 12, Gfx942 Vopc 44, Gfx10 Vopc 236) Compare(NotLessEqual);
        VCmpNeqF16 "v_cmp_neq_f16" (Gfx11 Vopc 13, Gfx942 Vopc 45, Gfx10 Vopc 237) Compare(NotEqual);
        VCmpNltF16 "v_cmp_nlt_f16" (Gfx11 Vopc 14, Gfx942 Vopc 46, Gfx10 Vopc 238) Compare(NotLess);
    }
    [LANE_MASK] = [any(F32), any(F32)], PLAIN => {
        VCmpLtF32 "v_cmp_lt_f32" (Gfx11 Vopc 17, Gfx942 Vopc 65, Gfx10 Vopc 1) Compare(Less);
        VCmpEqF32 "v_cmp_eq_f32" (Gfx11 Vopc 18, Gfx942 Vopc 66, Gfx10 Vopc 2) Compare(Equal);
        VCmpLeF32 "v_cmp_le_f32" (Gfx11 Vopc 19, Gfx942 Vopc 67, Gfx10 Vopc 3) Compare(LessEqual);
        VCmpGtF32 "v_cmp_gt_f32" (Gfx11 Vopc 20, Gfx942 Vopc 68, Gfx10 Vopc 4) Compare(Greater);
        VCmpLgF32 "v_cmp_lg_f32" (Gfx11 Vopc 21, Gfx942 Vopc 69, Gfx10 Vopc 5) Compare(LessGreater);
        VCmpGeF32 "v_cmp_ge_f32" (Gfx11 Vopc 22, Gfx942 Vopc 70, Gfx10 Vopc 6) Compare(GreaterEqual);
        VCmpOF32 "v_cmp_o_f32" (Gfx11 Vopc 23, Gfx942 Vopc 71, Gfx10 Vopc 7) Compare(Ordered);
        VCmpUF32 "v_cmp_u_f32" (Gfx11 Vopc 24, Gfx942 Vopc 72, Gfx10 Vopc 8) Compare(Unordered);
        VCmpNgeF32 "v_cmp_nge_f32" (Gfx11 Vopc 25, Gfx942 Vopc 73, Gfx10 Vopc 9) Compare(NotGreaterEqual);
        VCmpNlgF32 "v_cmp_nlg_f32" (Gfx11 Vopc 26, Gfx942 Vopc 74, Gfx10 Vopc 10) Compare(NotLessGreater);
        VCmpNgtF32 "v_cmp_ngt_f32" (Gfx11 Vopc 27, Gfx942 Vopc 75, Gfx10 Vopc 11) Compare(NotGreater);
        VCmpNleF32 "v_cmp_nle_f32" (Gfx11 Vopc 28, Gfx942 Vopc 76, Gfx10 Vopc 12) Compare(NotLessEqual);
        VCmpNeqF32 "v_cmp_neq_f32" (Gfx11 Vopc 29, Gfx942 Vopc 77, Gfx10 Vopc 13) Compare(NotEqual);
        VCmpNltF32 "v_cmp_nlt_f32" (Gfx11 Vopc 30, Gfx942 Vopc 78, Gfx10 Vopc 14) Compare(NotLess);
    }
    [LANE_MASK] = [any(F64), any(F64)], PLAIN => {
        VCmpLtF64 "v_cmp_lt_f64" (Gfx11 Vopc 33, Gfx942 Vopc 97) Compare(Less);
        VCmpEqF64 "v_cmp_eq_f64" (Gfx11 Vopc 34, Gfx942 Vopc 98) Compare(Equal);
        VCmpLeF64 "v_cmp_le_f64" (Gfx11 Vopc 35, Gfx942 Vopc 99) Compare(LessEqual);
        VCmpGtF64 "v_cmp_gt_f64" (Gfx11 Vopc 36, Gfx942 Vopc 100) Compare(Greater);
        VCmpLgF64 "v_cmp_lg_f64" (Gfx11 Vopc 37, Gfx942 Vopc 101) Compare(LessGreater);
        VCmpGeF64 "v_cmp_ge_f64" (Gfx11 Vopc 38, Gfx942 Vopc 102) Compare(GreaterEqual);
        VCmpOF64 "v_cmp_o_f64" (Gfx11 Vopc 39, Gfx942 Vopc 103) Compare(Ordered);
        VCmpUF64 "v_cmp_u_f64" (Gfx11 Vopc 40, Gfx942 Vopc 104) Compare(Unordered);
        VCmpNgeF64 "v_cmp_nge_f64" (Gfx11 Vopc 41, Gfx942 Vopc 105) Compare(NotGreaterEqual);
        VCmpNlgF64 "v_cmp_nlg_f64" (Gfx11 Vopc 42, Gfx942 Vopc 106) Compare(NotLessGreater);
        VCmpNgtF64 "v_cmp_ngt_f64" (Gfx11 Vopc 43, Gfx942 Vopc 107) Compare(NotGreater);
        VCmpNleF64 "v_cmp_nle_f64" (Gfx11 Vopc 44, Gfx942 Vopc 108) Compare(NotLessEqual);
        VCmpNeqF64 "v_cmp_neq_f64" (Gfx11 Vopc 45, Gfx942 Vopc 109) Compare(NotEqual);
        VCmpNltF64 "v_cmp_nlt_f64" (Gfx11 Vopc 46, Gfx942 Vopc 110) Compare(NotLess);
    }
    [LANE_MASK] = [any(I16), any(I16)], PLAIN => {
        VCmpLtI16 "v_cmp_lt_i16" (Gfx11 Vopc 49, Gfx942 Vopc 161, Gfx10 Vopc 137) Compare(Less);
        VCmpEqI16 "v_cmp_eq_i16" (Gfx11 Vopc 50, Gfx942 Vopc 162, Gfx10 Vopc 138) Compare(Equal);
        VCmpLeI16 "v_cmp_le_i16" (Gfx11 Vopc 51, Gfx942 Vopc 163, Gfx10 Vopc 139) Compare(LessEqual);
        VCmpGtI16 "v_cmp_gt_i16" (Gfx11 Vopc 52, Gfx942 Vopc 164, Gfx10 Vopc 140) Compare(Greater);
        VCmpNeI16 "v_cmp_ne_i16" (Gfx11 Vopc 53, Gfx942 Vopc 165, Gfx10 Vopc 141) Compare(LessGreater);
        VCmpGeI16 "v_cmp_ge_i16" (Gfx11 Vopc 54, Gfx942 Vopc 166, Gfx10 Vopc 142) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(B16), any(B16)], PLAIN => {
        VCmpLtU16 "v_cmp_lt_u16" (Gfx11 Vopc 57, Gfx942 Vopc 169, Gfx10 Vopc 169) Compare(Less);
        VCmpEqU16 "v_cmp_eq_u16" (Gfx11 Vopc 58, Gfx942 Vopc 170, Gfx10 Vopc 170) Compare(Equal);
        VCmpLeU16 "v_cmp_le_u16" (Gfx11 Vopc 59, Gfx942 Vopc 171, Gfx10 Vopc 171) Compare(LessEqual);
        VCmpGtU16 "v_cmp_gt_u16" (Gfx11 Vopc 60, Gfx942 Vopc 172, Gfx10 Vopc 172) Compare(Greater);
        VCmpNeU16 "v_cmp_ne_u16" (Gfx11 Vopc 61, Gfx942 Vopc 173, Gfx10 Vopc 173) Compare(LessGreater);
        VCmpGeU16 "v_cmp_ge_u16" (Gfx11 Vopc 62, Gfx942 Vopc 174, Gfx10 Vopc 174) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(I32), any(I32)], PLAIN => {
        VCmpLtI32 "v_cmp_lt_i32" (Gfx11 Vopc 65, Gfx942 Vopc 193, Gfx10 Vopc 129) Compare(Less);
        VCmpEqI32 "v_cmp_eq_i32" (Gfx11 Vopc 66, Gfx942 Vopc 194, Gfx10 Vopc 130) Compare(Equal);
        VCmpLeI32 "v_cmp_le_i32" (Gfx11 Vopc 67, Gfx942 Vopc 195, Gfx10 Vopc 131) Compare(LessEqual);
        VCmpGtI32 "v_cmp_gt_i32" (Gfx11 Vopc 68, Gfx942 Vopc 196, Gfx10 Vopc 132) Compare(Greater);
        VCmpNeI32 "v_cmp_ne_i32" (Gfx11 Vopc 69, Gfx942 Vopc 197, Gfx10 Vopc 133) Compare(LessGreater);
        VCmpGeI32 "v_cmp_ge_i32" (Gfx11 Vopc 70, Gfx942 Vopc 198, Gfx10 Vopc 134) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(B32), any(B32)], PLAIN => {
        VCmpLtU32 "v_cmp_lt_u32" (Gfx11 Vopc 73, Gfx942 Vopc 201, Gfx10 Vopc 193) Compare(Less);
        VCmpEqU32 "v_cmp_eq_u32" (Gfx11 Vopc 74, Gfx942 Vopc 202, Gfx10 Vopc 194) Compare(Equal);
        VCmpLeU32 "v_cmp_le_u32" (Gfx11 Vopc 75, Gfx942 Vopc 203, Gfx10 Vopc 195) Compare(LessEqual);
        VCmpGtU32 "v_cmp_gt_u32" (Gfx11 Vopc 76, Gfx942 Vopc 204, Gfx10 Vopc 196) Compare(Greater);
        VCmpNeU32 "v_cmp_ne_u32" (Gfx11 Vopc 77, Gfx942 Vopc 205, Gfx10 Vopc 197) Compare(LessGreater);
        VCmpGeU32 "v_cmp_ge_u32" (Gfx11 Vopc 78, Gfx942 Vopc 206, Gfx10 Vopc 198) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(I64), any(I64)], PLAIN => {
        VCmpLtI64 "v_cmp_lt_i64" (Gfx11 Vopc 81, Gfx942 Vopc 225, Gfx10 Vopc 161) Compare(Less);
        VCmpEqI64 "v_cmp_eq_i64" (Gfx11 Vopc 82, Gfx942 Vopc 226, Gfx10 Vopc 162) Compare(Equal);
        VCmpLeI64 "v_cmp_le_i64" (Gfx11 Vopc 83, Gfx942 Vopc 227, Gfx10 Vopc 163) Compare(LessEqual);
        VCmpGtI64 "v_cmp_gt_i64" (Gfx11 Vopc 84, Gfx942 Vopc 228, Gfx10 Vopc 164) Compare(Greater);
        VCmpNeI64 "v_cmp_ne_i64" (Gfx11 Vopc 85, Gfx942 Vopc 229, Gfx10 Vopc 165) Compare(LessGreater);
        VCmpGeI64 "v_cmp_ge_i64" (Gfx11 Vopc 86, Gfx942 Vopc 230, Gfx10 Vopc 166) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(B64), any(B64)], PLAIN => {
        VCmpLtU64 "v_cmp_lt_u64" (Gfx11 Vopc 89, Gfx942 Vopc 233, Gfx10 Vopc 225) Compare(Less);
        VCmpEqU64 "v_cmp_eq_u64" (Gfx11 Vopc 90, Gfx942 Vopc 234, Gfx10 Vopc 226) Compare(Equal);
        VCmpLeU64 "v_cmp_le_u64" (Gfx11 Vopc 91, Gfx942 Vopc 235, Gfx10 Vopc 227) Compare(LessEqual);
        VCmpGtU64 "v_cmp_gt_u64" (Gfx11 Vopc 92, Gfx942 Vopc 236, Gfx10 Vopc 228) Compare(Greater);
        VCmpNeU64 "v_cmp_ne_u64" (Gfx11 Vopc 93, Gfx942 Vopc 237, Gfx10 Vopc 229) Compare(LessGreater);
        VCmpGeU64 "v_cmp_ge_u64" (Gfx11 Vopc 94, Gfx942 Vopc 238, Gfx10 Vopc 230) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(F16), any(B16)], PLAIN => {
        VCmpClassF16 "v_cmp_class_f16" (Gfx11 Vopc 125, Gfx942 Vopc 20, Gfx10 Vopc 143) Class;
    }
    [LANE_MASK] = [any(F32), any(B32)], PLAIN => {
        VCmpClassF32 "v_cmp_class_f32" (Gfx11 Vopc 126, Gfx942 Vopc 16, Gfx10 Vopc 136) Class;
    }
    [LANE_MASK] = [any(F64), any(B32)], PLAIN => {
        VCmpClassF64 "v_cmp_class_f64" (Gfx11 Vopc 127, Gfx942 Vopc 18, Gfx10 Vopc 168) Class;
    }
    [LANE_MASK] = [any(F16), any(F16)], WRITES_EXEC => {
        VCmpxLtF16 "v_cmpx_lt_f16" (Gfx11 Vopc 129, Gfx942 Vopc 49, Gfx10 Vopc 217) Compare(Less);
        VCmpxEqF16 "v_cmpx_eq_f16" (Gfx11 Vopc 130, Gfx942 Vopc 50, Gfx10 Vopc 218) Compare(Equal);
        VCmpxLeF16 "v_cmpx_le_f16" (Gfx11 Vopc 131, Gfx942 Vopc 51, Gfx10 Vopc 219) Compare(LessEqual);
        VCmpxGtF16 "v_cmpx_gt_f16" (Gfx11 Vopc 132, Gfx942 Vopc 52, Gfx10 Vopc 220) Compare(Greater);
        VCmpxLgF16 "v_cmpx_lg_f16" (Gfx11 Vopc 133, Gfx942 Vopc 53, Gfx10 Vopc 221) Compare(LessGreater);
        VCmpxGeF16 "v_cmpx_ge_f16" (Gfx11 Vopc 134, Gfx942 Vopc 54, Gfx10 Vopc 222) Compare(GreaterEqual);
        VCmpxOF16 "v_cmpx_o_f16" (Gfx11 Vopc 135, Gfx942 Vopc 55, Gfx10 Vopc 223) Compare(Ordered);
        VCmpxUF16 "v_cmpx_u_f16" (Gfx11 Vopc 136, Gfx942 Vopc 56, Gfx10 Vopc 248) Compare(Unordered);
        VCmpxNgeF16 "v_cmpx_nge_f16" (Gfx11 Vopc 137, Gfx942 Vopc 57, Gfx10 Vopc 249) Compare(NotGreaterEqual);
        VCmpxNlgF16 "v_cmpx_nlg_f16" (Gfx11 Vopc 138, Gfx942 Vopc 58, Gfx10 Vopc 250) Compare(NotLessGreater);
        VCmpxNgtF16 "v_cmpx_ngt_f16" (Gfx11 Vopc 139, Gfx942 Vopc 59, Gfx10 Vopc 251) Compare(NotGreater);
        VCmpxNleF16 "v_cmpx_nle_f16" (Gfx11 Vopc 140, Gfx942 Vopc 60, Gfx10 Vopc 252) Compare(NotLessEqual);
        VCmpxNeqF16 "v_cmpx_neq_f16" (Gfx11 Vopc 141, Gfx942 Vopc 61, Gfx10 Vopc 253) Compare(NotEqual);
        VCmpxNltF16 "v_cmpx_nlt_f16" (Gfx11 Vopc 142, Gfx942 Vopc 62, Gfx10 Vopc 254) Compare(NotLess);
    }
    [LANE_MASK] = [any(F32), any(F32)], WRITES_EXEC => {
        VCmpxLtF32 "v_cmpx_lt_f32" (Gfx11 Vopc 145, Gfx942 Vopc 81, Gfx10 Vopc 17) Compare(Less);
        VCmpxEqF32 "v_cmpx_eq_f32" (Gfx11 Vopc 146, Gfx942 Vopc 82, Gfx10 Vopc 18) Compare(Equal);
        VCmpxLeF32 "v_cmpx_le_f32" (Gfx11 Vopc 147, Gfx942 Vopc 83, Gfx10 Vopc 19) Compare(LessEqual);
        VCmpxGtF32 "v_cmpx_gt_f32" (Gfx11 Vopc 148, Gfx942 Vopc 84, Gfx10 Vopc 20) Compare(Greater);
        VCmpxLgF32 "v_cmpx_lg_f32" (Gfx11 Vopc 149, Gfx942 Vopc 85, Gfx10 Vopc 21) Compare(LessGreater);
        VCmpxGeF32 "v_cmpx_ge_f32" (Gfx11 Vopc 150, Gfx942 Vopc 86, Gfx10 Vopc 22) Compare(GreaterEqual);
        VCmpxOF32 "v_cmpx_o_f32" (Gfx11 Vopc 151, Gfx942 Vopc 87, Gfx10 Vopc 23) Compare(Ordered);
        VCmpxUF32 "v_cmpx_u_f32" (Gfx11 Vopc 152, Gfx942 Vopc 88, Gfx10 Vopc 24) Compare(Unordered);
        VCmpxNgeF32 "v_cmpx_nge_f32" (Gfx11 Vopc 153, Gfx942 Vopc 89, Gfx10 Vopc 25) Compare(NotGreaterEqual);
        VCmpxNlgF32 "v_cmpx_nlg_f32" (Gfx11 Vopc 154, Gfx942 Vopc 90, Gfx10 Vopc 26) Compare(NotLessGreater);
        VCmpxNgtF32 "v_cmpx_ngt_f32" (Gfx11 Vopc 155, Gfx942 Vopc 91, Gfx10 Vopc 27) Compare(NotGreater);
        VCmpxNleF32 "v_cmpx_nle_f32" (Gfx11 Vopc 156, Gfx942 Vopc 92, Gfx10 Vopc 28) Compare(NotLessEqual);
        VCmpxNeqF32 "v_cmpx_neq_f32" (Gfx11 Vopc 157, Gfx942 Vopc 93, Gfx10 Vopc 29) Compare(NotEqual);
        VCmpxNltF32 "v_cmpx_nlt_f32" (Gfx11 Vopc 158, Gfx942 Vopc 94, Gfx10 Vopc 30) Compare(NotLess);
    }
    [LANE_MASK] = [any(F64), any(F64)], WRITES_EXEC => {
        VCmpxLtF64 "v_cmpx_lt_f64" (Gfx11 Vopc 161, Gfx942 Vopc 113, Gfx10 Vopc 49) Compare(Less);
        VCmpxEqF64 "v_cmpx_eq_f64" (Gfx11 Vopc 162, Gfx942 Vopc 114, Gfx10 Vopc 50) Compare(Equal);
        VCmpxLeF64 "v_cmpx_le_f64" (Gfx11 Vopc 163, Gfx942 Vopc 115, Gfx10 Vopc 51) Compare(LessEqual);
        VCmpxGtF64 "v_cmpx_gt_f64" (Gfx11 Vopc 164, Gfx942 Vopc 116, Gfx10 Vopc 52) Compare(Greater);
        VCmpxLgF64 "v_cmpx_lg_f64" (Gfx11 Vopc 165, Gfx942 Vopc 117, Gfx10 Vopc 53) Compare(LessGreater);
        VCmpxGeF64 "v_cmpx_ge_f64" (Gfx11 Vopc 166, Gfx942 Vopc 118, Gfx10 Vopc 54) Compare(GreaterEqual);
        VCmpxOF64 "v_cmpx_o_f64" (Gfx11 Vopc 167, Gfx942 Vopc 119, Gfx10 Vopc 55) Compare(Ordered);
        VCmpxUF64 "v_cmpx_u_f64" (Gfx11 Vopc 168, Gfx942 Vopc 120, Gfx10 Vopc 56) Compare(Unordered);
        VCmpxNgeF64 "v_cmpx_nge_f64" (Gfx11 Vopc 169, Gfx942 Vopc 121, Gfx10 Vopc 57) Compare(NotGreaterEqual);
        VCmpxNlgF64 "v_cmpx_nlg_f64" (Gfx11 Vopc 170, Gfx942 Vopc 122, Gfx10 Vopc 58) Compare(NotLessGreater);
        VCmpxNgtF64 "v_cmpx_ngt_f64" (Gfx11 Vopc 171, Gfx942 Vopc 123, Gfx10 Vopc 59) Compare(NotGreater);
        VCmpxNleF64 "v_cmpx_nle_f64" (Gfx11 Vopc 172, Gfx942 Vopc 124, Gfx10 Vopc 60) Compare(NotLessEqual);
        VCmpxNeqF64 "v_cmpx_neq_f64" (Gfx11 Vopc 173, Gfx942 Vopc 125, Gfx10 Vopc 61) Compare(NotEqual);
        VCmpxNltF64 "v_cmpx_nlt_f64" (Gfx11 Vopc 174, Gfx942 Vopc 126, Gfx10 Vopc 62) Compare(NotLess);
    }
    [LANE_MASK] = [any(I16), any(I16)], WRITES_EXEC => {
        VCmpxLtI16 "v_cmpx_lt_i16" (Gfx11 Vopc 177, Gfx942 Vopc 177, Gfx10 Vopc 153) Compare(Less);
        VCmpxEqI16 "v_cmpx_eq_i16" (Gfx11 Vopc 178, Gfx942 Vopc 178, Gfx10 Vopc 154) Compare(Equal);
        VCmpxLeI16 "v_cmpx_le_i16" (Gfx11 Vopc 179, Gfx942 Vopc 179, Gfx10 Vopc 155) Compare(LessEqual);
        VCmpxGtI16 "v_cmpx_gt_i16" (Gfx11 Vopc 180, Gfx942 Vopc 180, Gfx10 Vopc 156) Compare(Greater);
        VCmpxNeI16 "v_cmpx_ne_i16" (Gfx11 Vopc 181, Gfx942 Vopc 181, Gfx10 Vopc 157) Compare(LessGreater);
        VCmpxGeI16 "v_cmpx_ge_i16" (Gfx11 Vopc 182, Gfx942 Vopc 182, Gfx10 Vopc 158) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(B16), any(B16)], WRITES_EXEC => {
        VCmpxLtU16 "v_cmpx_lt_u16" (Gfx11 Vopc 185, Gfx942 Vopc 185) Compare(Less);
        VCmpxEqU16 "v_cmpx_eq_u16" (Gfx11 Vopc 186, Gfx942 Vopc 186) Compare(Equal);
        VCmpxLeU16 "v_cmpx_le_u16" (Gfx11 Vopc 187, Gfx942 Vopc 187) Compare(LessEqual);
        VCmpxGtU16 "v_cmpx_gt_u16" (Gfx11 Vopc 188, Gfx942 Vopc 188) Compare(Greater);
        VCmpxNeU16 "v_cmpx_ne_u16" (Gfx11 Vopc 189, Gfx942 Vopc 189) Compare(LessGreater);
        VCmpxGeU16 "v_cmpx_ge_u16" (Gfx11 Vopc 190, Gfx942 Vopc 190) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(I32), any(I32)], WRITES_EXEC => {
        VCmpxLtI32 "v_cmpx_lt_i32" (Gfx11 Vopc 193, Gfx942 Vopc 209, Gfx10 Vopc 145) Compare(Less);
        VCmpxEqI32 "v_cmpx_eq_i32" (Gfx11 Vopc 194, Gfx942 Vopc 210, Gfx10 Vopc 146) Compare(Equal);
        VCmpxLeI32 "v_cmpx_le_i32" (Gfx11 Vopc 195, Gfx942 Vopc 211, Gfx10 Vopc 147) Compare(LessEqual);
        VCmpxGtI32 "v_cmpx_gt_i32" (Gfx11 Vopc 196, Gfx942 Vopc 212, Gfx10 Vopc 148) Compare(Greater);
        VCmpxNeI32 "v_cmpx_ne_i32" (Gfx11 Vopc 197, Gfx942 Vopc 213, Gfx10 Vopc 149) Compare(LessGreater);
        VCmpxGeI32 "v_cmpx_ge_i32" (Gfx11 Vopc 198, Gfx942 Vopc 214, Gfx10 Vopc 150) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(B32), any(B32)], WRITES_EXEC => {
        VCmpxLtU32 "v_cmpx_lt_u32" (Gfx11 Vopc 201, Gfx942 Vopc 217, Gfx10 Vopc 209) Compare(Less);
        VCmpxEqU32 "v_cmpx_eq_u32" (Gfx11 Vopc 202, Gfx942 Vopc 218, Gfx10 Vopc 210) Compare(Equal);
        VCmpxLeU32 "v_cmpx_le_u32" (Gfx11 Vopc 203, Gfx942 Vopc 219, Gfx10 Vopc 211) Compare(LessEqual);
        VCmpxGtU32 "v_cmpx_gt_u32" (Gfx11 Vopc 204, Gfx942 Vopc 220, Gfx10 Vopc 212) Compare(Greater);
        VCmpxNeU32 "v_cmpx_ne_u32" (Gfx11 Vopc 205, Gfx942 Vopc 221, Gfx10 Vopc 213) Compare(LessGreater);
        VCmpxGeU32 "v_cmpx_ge_u32" (Gfx11 Vopc 206, Gfx942 Vopc 222, Gfx10 Vopc 214) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(I64), any(I64)], WRITES_EXEC => {
        VCmpxLtI64 "v_cmpx_lt_i64" (Gfx11 Vopc 209, Gfx942 Vopc 241, Gfx10 Vopc 177) Compare(Less);
        VCmpxEqI64 "v_cmpx_eq_i64" (Gfx11 Vopc 210, Gfx942 Vopc 242, Gfx10 Vopc 178) Compare(Equal);
        VCmpxLeI64 "v_cmpx_le_i64" (Gfx11 Vopc 211, Gfx942 Vopc 243, Gfx10 Vopc 179) Compare(LessEqual);
        VCmpxGtI64 "v_cmpx_gt_i64" (Gfx11 Vopc 212, Gfx942 Vopc 244, Gfx10 Vopc 180) Compare(Greater);
        VCmpxNeI64 "v_cmpx_ne_i64" (Gfx11 Vopc 213, Gfx942 Vopc 245, Gfx10 Vopc 181) Compare(LessGreater);
        VCmpxGeI64 "v_cmpx_ge_i64" (Gfx11 Vopc 214, Gfx942 Vopc 246, Gfx10 Vopc 182) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(B64), any(B64)], WRITES_EXEC => {
        VCmpxLtU64 "v_cmpx_lt_u64" (Gfx11 Vopc 217, Gfx942 Vopc 249, Gfx10 Vopc 241) Compare(Less);
        VCmpxEqU64 "v_cmpx_eq_u64" (Gfx11 Vopc 218, Gfx942 Vopc 250, Gfx10 Vopc 242) Compare(Equal);
        VCmpxLeU64 "v_cmpx_le_u64" (Gfx11 Vopc 219, Gfx942 Vopc 251, Gfx10 Vopc 243) Compare(LessEqual);
        VCmpxGtU64 "v_cmpx_gt_u64" (Gfx11 Vopc 220, Gfx942 Vopc 252, Gfx10 Vopc 244) Compare(Greater);
        VCmpxNeU64 "v_cmpx_ne_u64" (Gfx11 Vopc 221, Gfx942 Vopc 253, Gfx10 Vopc 245) Compare(LessGreater);
        VCmpxGeU64 "v_cmpx_ge_u64" (Gfx11 Vopc 222, Gfx942 Vopc 254, Gfx10 Vopc 246) Compare(GreaterEqual);
    }
    [LANE_MASK] = [any(F16), any(B16)], WRITES_EXEC => {
        VCmpxClassF16 "v_cmpx_class_f16" (Gfx11 Vopc 253, Gfx942 Vopc 21, Gfx10 Vopc 159) Class;
    }
    [LANE_MASK] = [any(F32), any(B32)], WRITES_EXEC => {
        VCmpxClassF32 "v_cmpx_class_f32" (Gfx11 Vopc 254, Gfx942 Vopc 17, Gfx10 Vopc 152) Class;
    }
    [LANE_MASK] = [any(F64), any(B32)], WRITES_EXEC => {
        VCmpxClassF64 "v_cmpx_class_f64" (Gfx11 Vopc 255, Gfx942 Vopc 19, Gfx10 Vopc 184) Class;
    }
}};}
pub(super) use compare_rows;

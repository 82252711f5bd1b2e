//! Scalar arithmetic and program control.

macro_rules! scalar_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [sgpr(B32)] = [scalar(B32), scalar(B32)], WRITES_SCC | COMMUTES => {
        SAddU32 "s_add_u32" (Gfx11 Sop2 0, Gfx942 Sop2 0, Gfx12 Sop2 0 "s_add_co_u32");
        SMinU32 "s_min_u32" (Gfx11 Sop2 19, Gfx942 Sop2 7, Gfx10 Sop2 7);
        SMaxU32 "s_max_u32" (Gfx11 Sop2 21, Gfx942 Sop2 9, Gfx10 Sop2 9);
        SAndB32 "s_and_b32" (Gfx11 Sop2 22, Gfx942 Sop2 12, Gfx10 Sop2 14);
        SOrB32 "s_or_b32" (Gfx11 Sop2 24, Gfx942 Sop2 14, Gfx10 Sop2 16);
        SXorB32 "s_xor_b32" (Gfx11 Sop2 26, Gfx942 Sop2 16, Gfx10 Sop2 18);
        SNandB32 "s_nand_b32" (Gfx11 Sop2 28, Gfx942 Sop2 22, Gfx10 Sop2 24);
        SNorB32 "s_nor_b32" (Gfx11 Sop2 30, Gfx942 Sop2 24, Gfx10 Sop2 26);
        SXnorB32 "s_xnor_b32" (Gfx11 Sop2 32, Gfx942 Sop2 26, Gfx10 Sop2 28);
    }
    [sgpr(B32)] = [scalar(B32), scalar(B32)], WRITES_SCC => {
        SSubU32 "s_sub_u32" (Gfx11 Sop2 1, Gfx942 Sop2 1, Gfx12 Sop2 1 "s_sub_co_u32");
        SLshlB32 "s_lshl_b32" (Gfx11 Sop2 8, Gfx942 Sop2 28, Gfx10 Sop2 30);
        SLshrB32 "s_lshr_b32" (Gfx11 Sop2 10, Gfx942 Sop2 30, Gfx10 Sop2 32);
        SLshl1AddU32 "s_lshl1_add_u32" (Gfx11 Sop2 14, Gfx942 Sop2 46, Gfx10 Sop2 46);
        SLshl2AddU32 "s_lshl2_add_u32" (Gfx11 Sop2 15, Gfx942 Sop2 47, Gfx10 Sop2 47);
        SLshl3AddU32 "s_lshl3_add_u32" (Gfx11 Sop2 16, Gfx942 Sop2 48, Gfx10 Sop2 48);
        SLshl4AddU32 "s_lshl4_add_u32" (Gfx11 Sop2 17, Gfx942 Sop2 49, Gfx10 Sop2 49);
        SAndNot1B32 "s_and_not1_b32" (Gfx11 Sop2 34, Gfx942 Sop2 18 "s_andn2_b32", Gfx10 Sop2 20);
        SOrNot1B32 "s_or_not1_b32" (Gfx11 Sop2 36, Gfx942 Sop2 20 "s_orn2_b32", Gfx10 Sop2 22);
        SBfeU32 "s_bfe_u32" (Gfx11 Sop2 38, Gfx942 Sop2 37, Gfx10 Sop2 39);
    }
    [sgpr(I32)] = [scalar(I32), scalar(I32)], WRITES_SCC | COMMUTES => {
        SAddI32 "s_add_i32" (Gfx11 Sop2 2, Gfx942 Sop2 2, Gfx12 Sop2 2 "s_add_co_i32");
        SAbsdiffI32 "s_absdiff_i32" (Gfx11 Sop2 6, Gfx942 Sop2 42, Gfx10 Sop2 44);
        SMinI32 "s_min_i32" (Gfx11 Sop2 18, Gfx942 Sop2 6, Gfx10 Sop2 6);
        SMaxI32 "s_max_i32" (Gfx11 Sop2 20, Gfx942 Sop2 8, Gfx10 Sop2 8);
    }
    [sgpr(I32)] = [scalar(I32), scalar(I32)], WRITES_SCC => {
        SSubI32 "s_sub_i32" (Gfx11 Sop2 3, Gfx942 Sop2 3, Gfx12 Sop2 3 "s_sub_co_i32");
    }
    [sgpr(B32)] = [scalar(B32), scalar(B32)], WRITES_SCC | READS_SCC | COMMUTES => {
        SAddcU32 "s_addc_u32" (Gfx11 Sop2 4, Gfx942 Sop2 4, Gfx12 Sop2 4 "s_add_co_ci_u32");
    }
    [sgpr(B32)] = [scalar(B32), scalar(B32)], WRITES_SCC | READS_SCC => {
        SSubbU32 "s_subb_u32" (Gfx11 Sop2 5, Gfx942 Sop2 5, Gfx12 Sop2 5 "s_sub_co_ci_u32");
    }
    [sgpr(B64)] = [scalar(B64), scalar(B32)], WRITES_SCC => {
        SLshlB64 "s_lshl_b64" (Gfx11 Sop2 9, Gfx942 Sop2 29, Gfx10 Sop2 31);
        SLshrB64 "s_lshr_b64" (Gfx11 Sop2 11, Gfx942 Sop2 31, Gfx10 Sop2 33);
        SBfeU64 "s_bfe_u64" (Gfx11 Sop2 40, Gfx942 Sop2 39, Gfx10 Sop2 41);
    }
    [sgpr(I32)] = [scalar(I32), scalar(B32)], WRITES_SCC => {
        SAshrI32 "s_ashr_i32" (Gfx11 Sop2 12, Gfx942 Sop2 32, Gfx10 Sop2 34);
        SBfeI32 "s_bfe_i32" (Gfx11 Sop2 39, Gfx942 Sop2 38, Gfx10 Sop2 40);
    }
    [sgpr(I64)] = [scalar(I64), scalar(B32)], WRITES_SCC => {
        SAshrI64 "s_ashr_i64" (Gfx11 Sop2 13, Gfx942 Sop2 33, Gfx10 Sop2 35);
        SBfeI64 "s_bfe_i64" (Gfx11 Sop2 41, Gfx942 Sop2 40, Gfx10 Sop2 42);
    }
    [sgpr(B64)] = [scalar(B64), scalar(B64)], WRITES_SCC | COMMUTES => {
        SAndB64 "s_and_b64" (Gfx11 Sop2 23, Gfx942 Sop2 13, Gfx10 Sop2 15);
        SOrB64 "s_or_b64" (Gfx11 Sop2 25, Gfx942 Sop2 15, Gfx10 Sop2 17);
        SXorB64 "s_xor_b64" (Gfx11 Sop2 27, Gfx942 Sop2 17, Gfx10 Sop2 19);
        SNandB64 "s_nand_b64" (Gfx11 Sop2 29, Gfx942 Sop2 23, Gfx10 Sop2 25);
        SNorB64 "s_nor_b64" (Gfx11 Sop2 31, Gfx942 Sop2 25, Gfx10 Sop2 27);
        SXnorB64 "s_xnor_b64" (Gfx11 Sop2 33, Gfx942 Sop2 27, Gfx10 Sop2 29);
    }
    [sgpr(B64)] = [scalar(B64), scalar(B64)], WRITES_SCC => {
        SAndNot1B64 "s_and_not1_b64" (Gfx11 Sop2 35, Gfx942 Sop2 19 "s_andn2_b64", Gfx10 Sop2 21);
        SOrNot1B64 "s_or_not1_b64" (Gfx11 Sop2 37, Gfx942 Sop2 21 "s_orn2_b64", Gfx10 Sop2 23);
    }
    [sgpr(B32)] = [scalar(B32), scalar(B32)], PLAIN => {
        SBfmB32 "s_bfm_b32" (Gfx11 Sop2 42, Gfx942 Sop2 34, Gfx10 Sop2 36);
        SPackLlB32B16 "s_pack_ll_b32_b16" (Gfx11 Sop2 50, Gfx942 Sop2 50);
        SPackLhB32B16 "s_pack_lh_b32_b16" (Gfx11 Sop2 51, Gfx942 Sop2 51);
        SPackHhB32B16 "s_pack_hh_b32_b16" (Gfx11 Sop2 52, Gfx942 Sop2 52);
        SPackHlB32B16 "s_pack_hl_b32_b16" (Gfx11 Sop2 53; not Gfx10);
    }
    [sgpr(B64)] = [scalar(B32), scalar(B32)], PLAIN => {
        SBfmB64 "s_bfm_b64" (Gfx11 Sop2 43, Gfx942 Sop2 35, Gfx10 Sop2 37);
    }
    [sgpr(I32)] = [scalar(I32), scalar(I32)], COMMUTES => {
        SMulI32 "s_mul_i32" (Gfx11 Sop2 44, Gfx942 Sop2 36, Gfx10 Sop2 38);
        SMulHiI32 "s_mul_hi_i32" (Gfx11 Sop2 46, Gfx942 Sop2 45, Gfx10 Sop2 54);
    }
    [sgpr(B32)] = [scalar(B32), scalar(B32)], COMMUTES => {
        SMulHiU32 "s_mul_hi_u32" (Gfx11 Sop2 45, Gfx942 Sop2 44, Gfx10 Sop2 53);
    }
    [sgpr(B32)] = [scalar(B32), scalar(B32)], READS_SCC => {
        SCselectB32 "s_cselect_b32" (Gfx11 Sop2 48, Gfx942 Sop2 10, Gfx10 Sop2 10);
    }
    [sgpr(B64)] = [scalar(B64), scalar(B64)], READS_SCC => {
        SCselectB64 "s_cselect_b64" (Gfx11 Sop2 49, Gfx942 Sop2 11, Gfx10 Sop2 11);
    }
    [sgpr(I32)] = [], IMMEDIATE => {
        SMovkI32 "s_movk_i32" (Gfx11 Sopk 0, Gfx942 Sopk 0);
    }
    [sgpr(I32)] = [tied(sgpr(I32))], IMMEDIATE | READS_SCC => {
        SCmovkI32 "s_cmovk_i32" (Gfx11 Sopk 2, Gfx942 Sopk 1);
    }
    [] = [sgpr(I32)], IMMEDIATE | WRITES_SCC => {
        SCmpkEqI32 "s_cmpk_eq_i32" (Gfx11 Sopk 3, Gfx942 Sopk 2; not Gfx12) Compare(Equal);
        SCmpkLgI32 "s_cmpk_lg_i32" (Gfx11 Sopk 4, Gfx942 Sopk 3; not Gfx12) Compare(LessGreater);
        SCmpkGtI32 "s_cmpk_gt_i32" (Gfx11 Sopk 5, Gfx942 Sopk 4; not Gfx12) Compare(Greater);
        SCmpkGeI32 "s_cmpk_ge_i32" (Gfx11 Sopk 6, Gfx942 Sopk 5; not Gfx12) Compare(GreaterEqual);
        SCmpkLtI32 "s_cmpk_lt_i32" (Gfx11 Sopk 7, Gfx942 Sopk 6; not Gfx12) Compare(Less);
        SCmpkLeI32 "s_cmpk_le_i32" (Gfx11 Sopk 8, Gfx942 Sopk 7; not Gfx12) Compare(LessEqual);
    }
    [] = [sgpr(B32)], IMMEDIATE | WRITES_SCC => {
        SCmpkEqU32 "s_cmpk_eq_u32" (Gfx11 Sopk 9, Gfx942 Sopk 8; not Gfx12) Compare(Equal);
        SCmpkLgU32 "s_cmpk_lg_u32" (Gfx11 Sopk 10, Gfx942 Sopk 9; not Gfx12) Compare(LessGreater);
        SCmpkGtU32 "s_cmpk_gt_u32" (Gfx11 Sopk 11, Gfx942 Sopk 10; not Gfx12) Compare(Greater);
        SCmpkGeU32 "s_cmpk_ge_u32" (Gfx11 Sopk 12, Gfx942 Sopk 11; not Gfx12) Compare(GreaterEqual);
        SCmpkLtU32 "s_cmpk_lt_u32" (Gfx11 Sopk 13, Gfx942 Sopk 12; not Gfx12) Compare(Less);
        SCmpkLeU32 "s_cmpk_le_u32" (Gfx11 Sopk 14, Gfx942 Sopk 13; not Gfx12) Compare(LessEqual);
    }
    [sgpr(I32)] = [tied(sgpr(I32))], IMMEDIATE | WRITES_SCC => {
        SAddkI32 "s_addk_i32" (Gfx11 Sopk 15, Gfx942 Sopk 14, Gfx12 Sopk 15 "s_addk_co_i32");
    }
    [sgpr(I32)] = [tied(sgpr(I32))], IMMEDIATE => {
        SMulkI32 "s_mulk_i32" (Gfx11 Sopk 16, Gfx942 Sopk 15);
    }
    [sgpr(B32)] = [], IMMEDIATE | SIDE_EFFECTS => {
        SGetregB32 "s_getreg_b32" (Gfx11 Sopk 17, Gfx942 Sopk 17, Gfx10 Sopk 18);
        SSendmsgRtnB32 "s_sendmsg_rtn_b32" (Gfx11 Sop1 76; not Gfx10);
    }
    [] = [sgpr(B32)], IMMEDIATE | SIDE_EFFECTS => {
        SSetregB32 "s_setreg_b32" (Gfx11 Sopk 18, Gfx942 Sopk 18, Gfx10 Sopk 19);
        SWaitcntVscnt "s_waitcnt_vscnt" (Gfx11 Sopk 24, Gfx10 Sopk 23; not Gfx12);
    }
    [] = [literal(B32)], IMMEDIATE | SIDE_EFFECTS => {
        SSetregImm32B32 "s_setreg_imm32_b32" (Gfx11 Sopk 19, Gfx942 Sopk 20, Gfx10 Sopk 21);
    }
    [sgpr(B64)] = [], IMMEDIATE | BRANCHES => {
        SCallB64 "s_call_b64" (Gfx11 Sopk 20, Gfx942 Sopk 21, Gfx10 Sopk 22);
    }
    [sgpr(B32)] = [scalar(B32)], PLAIN => {
        SMovB32 "s_mov_b32" (Gfx11 Sop1 0, Gfx942 Sop1 0, Gfx10 Sop1 3);
        SBrevB32 "s_brev_b32" (Gfx11 Sop1 4, Gfx942 Sop1 8, Gfx10 Sop1 11);
    }
    [sgpr(B64)] = [scalar(B64)], PLAIN => {
        SMovB64 "s_mov_b64" (Gfx11 Sop1 1, Gfx942 Sop1 1, Gfx10 Sop1 4);
        SBrevB64 "s_brev_b64" (Gfx11 Sop1 5, Gfx942 Sop1 9, Gfx10 Sop1 12);
    }
    [sgpr(B32)] = [scalar(B32), tied(sgpr(B32))], READS_SCC => {
        SCmovB32 "s_cmov_b32" (Gfx11 Sop1 2, Gfx942 Sop1 2, Gfx10 Sop1 5);
    }
    [sgpr(B64)] = [scalar(B64), tied(sgpr(B64))], READS_SCC => {
        SCmovB64 "s_cmov_b64" (Gfx11 Sop1 3, Gfx942 Sop1 3, Gfx10 Sop1 6);
    }
    [sgpr(I32)] = [scalar(B32)], PLAIN => {
        SCtzI32B32 "s_ctz_i32_b32" (Gfx11 Sop1 8, Gfx942 Sop1 16 "s_ff1_i32_b32", Gfx10 Sop1 19);
        SClzI32U32 "s_clz_i32_u32" (Gfx11 Sop1 10, Gfx942 Sop1 18 "s_flbit_i32_b32", Gfx10 Sop1 21);
    }
    [sgpr(I32)] = [scalar(B64)], PLAIN => {
        SCtzI32B64 "s_ctz_i32_b64" (Gfx11 Sop1 9, Gfx942 Sop1 17 "s_ff1_i32_b64", Gfx10 Sop1 20);
        SClzI32U64 "s_clz_i32_u64" (Gfx11 Sop1 11, Gfx942 Sop1 19 "s_flbit_i32_b64", Gfx10 Sop1 22);
    }
    [sgpr(I32)] = [scalar(I32)], PLAIN => {
        SClsI32 "s_cls_i32" (Gfx11 Sop1 12, Gfx942 Sop1 20 "s_flbit_i32", Gfx10 Sop1 23);
        SSextI32I8 "s_sext_i32_i8" (Gfx11 Sop1 14, Gfx942 Sop1 22, Gfx10 Sop1 25);
        SSextI32I16 "s_sext_i32_i16" (Gfx11 Sop1 15, Gfx942 Sop1 23, Gfx10 Sop1 26);
    }
    [sgpr(I32)] = [scalar(I64)], PLAIN => {
        SClsI32I64 "s_cls_i32_i64" (Gfx11 Sop1 13, Gfx942 Sop1 21 "s_flbit_i32_i64", Gfx10 Sop1 24);
    }
    [sgpr(B32)] = [scalar(B32), tied(sgpr(B32))], PLAIN => {
        SBitset0B32 "s_bitset0_b32" (Gfx11 Sop1 16, Gfx942 Sop1 24, Gfx10 Sop1 27);
        SBitset1B32 "s_bitset1_b32" (Gfx11 Sop1 18, Gfx942 Sop1 26, Gfx10 Sop1 29);
    }
    [sgpr(B64)] = [scalar(B32), tied(sgpr(B64))], PLAIN => {
        SBitset0B64 "s_bitset0_b64" (Gfx11 Sop1 17, Gfx942 Sop1 25, Gfx10 Sop1 28);
        SBitset1B64 "s_bitset1_b64" (Gfx11 Sop1 19, Gfx942 Sop1 27, Gfx10 Sop1 30);
    }
    [sgpr(B64)] = [scalar(B32)], PLAIN => {
        SBitreplicateB64B32 "s_bitreplicate_b64_b32" (Gfx11 Sop1 20, Gfx942 Sop1 55, Gfx10 Sop1 59);
    }
    [sgpr(I32)] = [scalar(I32)], WRITES_SCC => {
        SAbsI32 "s_abs_i32" (Gfx11 Sop1 21, Gfx942 Sop1 48, Gfx10 Sop1 52);
    }
    [sgpr(I32)] = [scalar(B32)], WRITES_SCC => {
        SBcnt0I32B32 "s_bcnt0_i32_b32" (Gfx11 Sop1 22, Gfx942 Sop1 10, Gfx10 Sop1 13);
        SBcnt1I32B32 "s_bcnt1_i32_b32" (Gfx11 Sop1 24, Gfx942 Sop1 12, Gfx10 Sop1 15);
    }
    [sgpr(I32)] = [scalar(B64)], WRITES_SCC => {
        SBcnt0I32B64 "s_bcnt0_i32_b64" (Gfx11 Sop1 23, Gfx942 Sop1 11, Gfx10 Sop1 14);
        SBcnt1I32B64 "s_bcnt1_i32_b64" (Gfx11 Sop1 25, Gfx942 Sop1 13, Gfx10 Sop1 16);
    }
    [sgpr(B32)] = [scalar(B32)], WRITES_SCC => {
        SQuadmaskB32 "s_quadmask_b32" (Gfx11 Sop1 26, Gfx942 Sop1 40, Gfx10 Sop1 44);
        SWqmB32 "s_wqm_b32" (Gfx11 Sop1 28, Gfx942 Sop1 6, Gfx10 Sop1 9);
        SNotB32 "s_not_b32" (Gfx11 Sop1 30, Gfx942 Sop1 4, Gfx10 Sop1 7);
    }
    [sgpr(B64)] = [scalar(B64)], WRITES_SCC => {
        SQuadmaskB64 "s_quadmask_b64" (Gfx11 Sop1 27, Gfx942 Sop1 41, Gfx10 Sop1 45);
        SWqmB64 "s_wqm_b64" (Gfx11 Sop1 29, Gfx942 Sop1 7, Gfx10 Sop1 10);
        SNotB64 "s_not_b64" (Gfx11 Sop1 31, Gfx942 Sop1 5, Gfx10 Sop1 8);
    }
    [sgpr(B32)] = [scalar(B32)], WRITES_SCC | READS_EXEC | WRITES_EXEC => {
        SAndSaveexecB32 "s_and_saveexec_b32" (Gfx11 Sop1 32, Gfx10 Sop1 60);
        SOrSaveexecB32 "s_or_saveexec_b32" (Gfx11 Sop1 34, Gfx10 Sop1 61);
        SXorSaveexecB32 "s_xor_saveexec_b32" (Gfx11 Sop1 36, Gfx10 Sop1 62);
        SNandSaveexecB32 "s_nand_saveexec_b32" (Gfx11 Sop1 38, Gfx10 Sop1 65);
        SNorSaveexecB32 "s_nor_saveexec_b32" (Gfx11 Sop1 40, Gfx10 Sop1 66);
        SXnorSaveexecB32 "s_xnor_saveexec_b32" (Gfx11 Sop1 42, Gfx10 Sop1 67);
        SAndNot0SaveexecB32 "s_and_not0_saveexec_b32" (Gfx11 Sop1 44, Gfx10 Sop1 68 "s_andn1_saveexec_b32");
        SOrNot0SaveexecB32 "s_or_not0_saveexec_b32" (Gfx11 Sop1 46, Gfx10 Sop1 69 "s_orn1_saveexec_b32");
        SAndNot1SaveexecB32 "s_and_not1_saveexec_b32" (Gfx11 Sop1 48, Gfx10 Sop1 63 "s_andn2_saveexec_b32");
        SOrNot1SaveexecB32 "s_or_not1_saveexec_b32" (Gfx11 Sop1 50, Gfx10 Sop1 64 "s_orn2_saveexec_b32");
        SAndNot0WrexecB32 "s_and_not0_wrexec_b32" (Gfx11 Sop1 52, Gfx10 Sop1 70 "s_andn1_wrexec_b32");
        SAndNot1WrexecB32 "s_and_not1_wrexec_b32" (Gfx11 Sop1 54, Gfx10 Sop1 71 "s_andn2_wrexec_b32");
    }
    [sgpr(B64)] = [scalar(B64)], WRITES_SCC | READS_EXEC | WRITES_EXEC => {
        SAndSaveexecB64 "s_and_saveexec_b64" (Gfx11 Sop1 33, Gfx942 Sop1 32, Gfx10 Sop1 36);
        SOrSaveexecB64 "s_or_saveexec_b64" (Gfx11 Sop1 35, Gfx942 Sop1 33, Gfx10 Sop1 37);
        SXorSaveexecB64 "s_xor_saveexec_b64" (Gfx11 Sop1 37, Gfx942 Sop1 34, Gfx10 Sop1 38);
        SNandSaveexecB64 "s_nand_saveexec_b64" (Gfx11 Sop1 39, Gfx942 Sop1 37, Gfx10 Sop1 41);
        SNorSaveexecB64 "s_nor_saveexec_b64" (Gfx11 Sop1 41, Gfx942 Sop1 38, Gfx10 Sop1 42);
        SXnorSaveexecB64 "s_xnor_saveexec_b64" (Gfx11 Sop1 43, Gfx942 Sop1 39);
        SAndNot0SaveexecB64 "s_and_not0_saveexec_b64"
            (Gfx11 Sop1 45, Gfx942 Sop1 51 "s_andn1_saveexec_b64", Gfx10 Sop1 55);
        SOrNot0SaveexecB64 "s_or_not0_saveexec_b64"
            (Gfx11 Sop1 47, Gfx942 Sop1 52 "s_orn1_saveexec_b64", Gfx10 Sop1 56);
        SAndNot1SaveexecB64 "s_and_not1_saveexec_b64"
            (Gfx11 Sop1 49, Gfx942 Sop1 35 "s_andn2_saveexec_b64", Gfx10 Sop1 39);
        SOrNot1SaveexecB64 "s_or_not1_saveexec_b64"
            (Gfx11 Sop1 51, Gfx942 Sop1 36 "s_orn2_saveexec_b64", Gfx10 Sop1 40);
        SAndNot0WrexecB64 "s_and_not0_wrexec_b64" (Gfx11 Sop1 53, Gfx942 Sop1 53 "s_andn1_wrexec_b64", Gfx10 Sop1 57);
        SAndNot1WrexecB64 "s_and_not1_wrexec_b64" (Gfx11 Sop1 55, Gfx942 Sop1 54 "s_andn2_wrexec_b64", Gfx10 Sop1 58);
    }
    [sgpr(B32)] = [sgpr(B32)], READS_M0 | SIDE_EFFECTS => {
        SMovrelsB32 "s_movrels_b32" (Gfx11 Sop1 64, Gfx942 Sop1 42, Gfx10 Sop1 46);
    }
    [sgpr(B64)] = [sgpr(B64)], READS_M0 | SIDE_EFFECTS => {
        SMovrelsB64 "s_movrels_b64" (Gfx11 Sop1 65, Gfx942 Sop1 43, Gfx10 Sop1 47);
    }
    [sgpr(B32)] = [scalar(B32)], READS_M0 | SIDE_EFFECTS => {
        SMovreldB32 "s_movreld_b32" (Gfx11 Sop1 66, Gfx942 Sop1 44, Gfx10 Sop1 48);
    }
    [sgpr(B64)] = [scalar(B64)], READS_M0 | SIDE_EFFECTS => {
        SMovreldB64 "s_movreld_b64" (Gfx11 Sop1 67, Gfx942 Sop1 45, Gfx10 Sop1 49);
    }
    [sgpr(B64)] = [], PLAIN => {
        SGetpcB64 "s_getpc_b64" (Gfx11 Sop1 71, Gfx942 Sop1 28, Gfx10 Sop1 31);
    }
    [] = [sgpr(B64)], JUMPS => {
        SSetpcB64 "s_setpc_b64" (Gfx11 Sop1 72, Gfx942 Sop1 29, Gfx10 Sop1 32);
    }
    [sgpr(B64)] = [sgpr(B64)], JUMPS => {
        SSwappcB64 "s_swappc_b64" (Gfx11 Sop1 73, Gfx942 Sop1 30, Gfx10 Sop1 33);
    }
    [sgpr(B64)] = [], IMMEDIATE | SIDE_EFFECTS => {
        SSendmsgRtnB64 "s_sendmsg_rtn_b64" (Gfx11 Sop1 77; not Gfx10);
    }
    [] = [scalar(I32), scalar(I32)], WRITES_SCC => {
        SCmpEqI32 "s_cmp_eq_i32" (Gfx11 Sopc 0, Gfx942 Sopc 0) Compare(Equal);
        SCmpLgI32 "s_cmp_lg_i32" (Gfx11 Sopc 1, Gfx942 Sopc 1) Compare(LessGreater);
        SCmpGtI32 "s_cmp_gt_i32" (Gfx11 Sopc 2, Gfx942 Sopc 2) Compare(Greater);
        SCmpGeI32 "s_cmp_ge_i32" (Gfx11 Sopc 3, Gfx942 Sopc 3) Compare(GreaterEqual);
        SCmpLtI32 "s_cmp_lt_i32" (Gfx11 Sopc 4, Gfx942 Sopc 4) Compare(Less);
        SCmpLeI32 "s_cmp_le_i32" (Gfx11 Sopc 5, Gfx942 Sopc 5) Compare(LessEqual);
    }
    [] = [scalar(B32), scalar(B32)], WRITES_SCC => {
        SCmpEqU32 "s_cmp_eq_u32" (Gfx11 Sopc 6, Gfx942 Sopc 6) Compare(Equal);
        SCmpLgU32 "s_cmp_lg_u32" (Gfx11 Sopc 7, Gfx942 Sopc 7) Compare(LessGreater);
        SCmpGtU32 "s_cmp_gt_u32" (Gfx11 Sopc 8, Gfx942 Sopc 8) Compare(Greater);
        SCmpGeU32 "s_cmp_ge_u32" (Gfx11 Sopc 9, Gfx942 Sopc 9) Compare(GreaterEqual);
        SCmpLtU32 "s_cmp_lt_u32" (Gfx11 Sopc 10, Gfx942 Sopc 10) Compare(Less);
        SCmpLeU32 "s_cmp_le_u32" (Gfx11 Sopc 11, Gfx942 Sopc 11) Compare(LessEqual);
        SBitcmp0B32 "s_bitcmp0_b32" (Gfx11 Sopc 12, Gfx942 Sopc 12);
        SBitcmp1B32 "s_bitcmp1_b32" (Gfx11 Sopc 13, Gfx942 Sopc 13);
    }
    [] = [scalar(B64), scalar(B32)], WRITES_SCC => {
        SBitcmp0B64 "s_bitcmp0_b64" (Gfx11 Sopc 14, Gfx942 Sopc 14);
        SBitcmp1B64 "s_bitcmp1_b64" (Gfx11 Sopc 15, Gfx942 Sopc 15);
    }
    [] = [scalar(B64), scalar(B64)], WRITES_SCC => {
        SCmpEqU64 "s_cmp_eq_u64" (Gfx11 Sopc 16, Gfx942 Sopc 18, Gfx10 Sopc 18) Compare(Equal);
        SCmpLgU64 "s_cmp_lg_u64" (Gfx11 Sopc 17, Gfx942 Sopc 19, Gfx10 Sopc 19) Compare(LessGreater);
    }
    [] = [], IMMEDIATE | SIDE_EFFECTS => {
        SNop "s_nop" (Gfx11 Sopp 0, Gfx942 Sopp 0);
        SSethalt "s_sethalt" (Gfx11 Sopp 2, Gfx942 Sopp 13, Gfx10 Sopp 13);
        SSleep "s_sleep" (Gfx11 Sopp 3, Gfx942 Sopp 14, Gfx10 Sopp 14);
        SSetInstPrefetchDistance "s_set_inst_prefetch_distance"
            (Gfx11 Sopp 4, Gfx10 Sopp 32 "s_inst_prefetch"; not Gfx12);
        SClause "s_clause" (Gfx11 Sopp 5, Gfx10 Sopp 33);
        SDelayAlu "s_delay_alu" (Gfx11 Sopp 7; not Gfx10);
        SWaitcntDepctr "s_waitcnt_depctr" (Gfx11 Sopp 8, Gfx12 Sopp 8 "s_wait_alu", Gfx10 Sopp 35);
        SWaitcnt "s_waitcnt" (Gfx11 Sopp 9, Gfx942 Sopp 12, Gfx10 Sopp 12);
        SWaitEvent "s_wait_event" (Gfx11 Sopp 11; not Gfx10);
        STrap "s_trap" (Gfx11 Sopp 16, Gfx942 Sopp 18, Gfx10 Sopp 18);
        SRoundMode "s_round_mode" (Gfx11 Sopp 17, Gfx10 Sopp 36);
        SDenormMode "s_denorm_mode" (Gfx11 Sopp 18, Gfx10 Sopp 37);
        SSetprio "s_setprio" (Gfx11 Sopp 53, Gfx942 Sopp 15, Gfx10 Sopp 15);
        SIncperflevel "s_incperflevel" (Gfx11 Sopp 56, Gfx942 Sopp 20, Gfx10 Sopp 20);
        SDecperflevel "s_decperflevel" (Gfx11 Sopp 57, Gfx942 Sopp 21, Gfx10 Sopp 21);
        STtracedataImm "s_ttracedata_imm" (Gfx11 Sopp 59, Gfx10 Sopp 40);
    }
    [] = [], SIDE_EFFECTS => {
        SCodeEnd "s_code_end" (Gfx11 Sopp 31);
        SEndpgm "s_endpgm" (Gfx11 Sopp 48, Gfx942 Sopp 1, Gfx10 Sopp 1);
        SWakeup "s_wakeup" (Gfx11 Sopp 52, Gfx942 Sopp 3, Gfx10 Sopp 3);
        SIcacheInv "s_icache_inv" (Gfx11 Sopp 60, Gfx942 Sopp 19, Gfx10 Sopp 19);
        SBarrier "s_barrier" (Gfx11 Sopp 61, Gfx942 Sopp 10, Gfx10 Sopp 10; not Gfx12);
        SSetGprIdxOff "s_set_gpr_idx_off" (Gfx942 Sopp 28);
    }
    [] = [], IMMEDIATE | BRANCHES => {
        SBranch "s_branch" (Gfx11 Sopp 32, Gfx942 Sopp 2, Gfx10 Sopp 2);
    }
    [] = [], IMMEDIATE | BRANCHES | READS_SCC => {
        SCbranchScc0 "s_cbranch_scc0" (Gfx11 Sopp 33, Gfx942 Sopp 4, Gfx10 Sopp 4);
        SCbranchScc1 "s_cbranch_scc1" (Gfx11 Sopp 34, Gfx942 Sopp 5, Gfx10 Sopp 5);
    }
    [] = [], IMMEDIATE | BRANCHES | READS_VCC => {
        SCbranchVccz "s_cbranch_vccz" (Gfx11 Sopp 35, Gfx942 Sopp 6, Gfx10 Sopp 6);
        SCbranchVccnz "s_cbranch_vccnz" (Gfx11 Sopp 36, Gfx942 Sopp 7, Gfx10 Sopp 7);
    }
    [] = [], IMMEDIATE | BRANCHES | READS_EXEC => {
        SCbranchExecz "s_cbranch_execz" (Gfx11 Sopp 37, Gfx942 Sopp 8, Gfx10 Sopp 8);
        SCbranchExecnz "s_cbranch_execnz" (Gfx11 Sopp 38, Gfx942 Sopp 9, Gfx10 Sopp 9);
    }
    [] = [], IMMEDIATE | SIDE_EFFECTS | READS_M0 => {
        SSendmsg "s_sendmsg" (Gfx11 Sopp 54, Gfx942 Sopp 16, Gfx10 Sopp 16);
        SSendmsghalt "s_sendmsghalt" (Gfx11 Sopp 55, Gfx942 Sopp 17, Gfx10 Sopp 17);
    }
    [] = [], SIDE_EFFECTS | READS_M0 => {
        STtracedata "s_ttracedata" (Gfx11 Sopp 58, Gfx942 Sopp 22, Gfx10 Sopp 22);
    }
    [] = [scalar(B32)], IMMEDIATE | WRITES_M0 | SIDE_EFFECTS => {
        SSetGprIdxOn "s_set_gpr_idx_on" (Gfx942 Sopc 17);
    }
}};}
pub(super) use scalar_rows;

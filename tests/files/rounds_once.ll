; Each input is just past a tie of the narrow format, and on the tie once it has been rounded to a float.
; run: narrow 1 [i64: 0x3ff0020000000001 0x3ff0100000000001 0x0101000000000001] [6]
; expect: 1 [i16: 0x3c01 0x3f81 0x5b81]

define ptx_kernel void @narrow(ptr %in, ptr %out) {
  %inputs = load { double, double, i64 }, ptr %in
  %first = extractvalue { double, double, i64 } %inputs, 0
  %second = extractvalue { double, double, i64 } %inputs, 1
  %third = extractvalue { double, double, i64 } %inputs, 2
  %half = fptrunc double %first to half
  %bfloat = fptrunc double %second to bfloat
  %whole = uitofp i64 %third to bfloat
  %one = insertvalue { half, bfloat, bfloat } poison, half %half, 0
  %two = insertvalue { half, bfloat, bfloat } %one, bfloat %bfloat, 1
  %all = insertvalue { half, bfloat, bfloat } %two, bfloat %whole, 2
  store { half, bfloat, bfloat } %all, ptr %out
  ret void
}

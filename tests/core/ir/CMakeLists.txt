thaw_test(ir_test thaw_ir)

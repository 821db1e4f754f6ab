thaw_test(base_test thaw_base)

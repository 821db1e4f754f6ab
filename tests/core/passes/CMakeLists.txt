thaw_test(passes_test thaw_passes thaw_eval)

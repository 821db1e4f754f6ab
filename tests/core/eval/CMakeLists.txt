thaw_test(eval_test thaw_eval)

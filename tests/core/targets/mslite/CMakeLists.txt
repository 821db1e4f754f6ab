thaw_test(mslite_test thaw_mslite)
